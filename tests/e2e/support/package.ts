import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import { fillCodeCache } from "../../support/build";
import { tempDir } from "../../support/project";
import { type Env, npmEnv } from "./environment";
import { checkoutDir } from "./locations";
import { runProgram } from "./program";

export interface InstalledPackage {
  /** The `ralph` command. */
  bin: string;
  /** The folder that holds it, for a PATH. */
  binDir: string;
  /** The package itself. */
  dir: string;
  /** The project that depends on it: a script in here can `require("ralph")`. */
  consumerDir: string;
}

const KEEP_UNUSED_MS = 3_600_000;
let installing: Promise<InstalledPackage> | undefined;

/** The checkout as users get it: packed, and installed somewhere else. Build first. Treat it as read-only. */
export function installedPackage(): Promise<InstalledPackage> {
  installing ??= packAndInstall();
  return installing;
}

async function packAndInstall(): Promise<InstalledPackage> {
  const store = join(realpathSync(tmpdir()), `ralph-packages-${userInfo().username}`);
  mkdirSync(store, { recursive: true, mode: 0o700 });
  const retries = { retries: 2400, factor: 1, minTimeout: 250 };
  const release = await lock(store, { stale: 60_000, retries, onCompromised: () => {} });
  try {
    const { tarball, shasum } = await packOnce();
    // Named by content, so that test files share one install and never get a stale one.
    const consumerDir = join(store, `app ${shasum.slice(0, 12)}`);
    await installOnce(consumerDir, tarball);
    removeUnused(store);
    const binDir = join(consumerDir, "node_modules/.bin");
    const bin = join(binDir, process.platform === "win32" ? "ralph.cmd" : "ralph");
    return { bin, binDir, dir: join(consumerDir, "node_modules/ralph"), consumerDir };
  } finally {
    await release();
  }
}

/** Packing takes seconds, so the files of one test run share a tarball. The caller holds the lock. */
async function packOnce(): Promise<{ tarball: string; shasum: string }> {
  const folder = process.env.TEST_RUN_DIR ?? tempDir("pack");
  const record = join(folder, "packed.json");
  if (!existsSync(record)) writeFileSync(record, JSON.stringify(await pack(folder)));
  return JSON.parse(readFileSync(record, "utf8"));
}

async function pack(folder: string) {
  // npm 10 ignores the first option, and would build again under the tests that are running.
  const noScripts = ["--ignore-scripts", "--script-shell=true", "--silent"];
  const report = await npm(checkoutDir(), ["pack", ...noScripts, "--json", "--pack-destination", folder]);
  const [{ filename, shasum }] = JSON.parse(report);
  return { tarball: join(folder, filename), shasum };
}

async function installOnce(consumerDir: string, tarball: string) {
  const done = join(consumerDir, ".installed");
  if (!existsSync(done)) {
    rmSync(consumerDir, { recursive: true, force: true });
    mkdirSync(consumerDir);
    writeFileSync(join(consumerDir, "package.json"), '{ "name": "app", "private": true }\n');
    await npm(consumerDir, ["install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", tarball]);
    fillCodeCache(join(consumerDir, "node_modules/ralph"));
    writeFileSync(done, "");
  }
  utimesSync(consumerDir, new Date(), new Date());
}

function removeUnused(store: string) {
  for (const path of readdirSync(store).map((name) => join(store, name))) {
    if (Date.now() - statSync(path).mtimeMs > KEEP_UNUSED_MS) rmSync(path, { recursive: true, force: true });
  }
}

async function npm(cwd: string, args: string[]): Promise<string> {
  // `npm test` exports its own project's settings, which would send this install back into the checkout.
  const own = Object.entries(process.env).filter(([name]) => !/^npm_/i.test(name));
  const env = { ...(Object.fromEntries(own) as Env), ...npmEnv() };
  const { exitCode, stdout, stderr } = await runProgram("npm", args, { cwd, env });
  if (exitCode !== 0) throw new Error(`npm ${args[0]} failed:\n${stderr}${stdout}`);
  return stdout;
}
