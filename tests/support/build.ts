// Vitest's global set-up: builds the bundles once, for all test files.
import { spawnSync } from "node:child_process";
import {
  accessSync,
  constants,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  realpathSync,
  rmSync,
  statfsSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { TestProject } from "vitest/node";
import { checkout } from "./project";

declare module "vitest" {
  interface ProvidedContext {
    installed: string;
  }
}

export default function setUp(project: TestProject) {
  setCertificatesAside();
  buildIfStale();
  const root = realpathSync(mkdtempSync(join(tmpdir(), "ralph plugin ")));
  symlinkSync(join(checkout, "node_modules"), join(root, "node_modules"), "junction");
  install(root);
  project.onTestsRerun(() => {
    buildIfStale();
    install(root);
  });
  project.provide("installed", root);
  const scratch = folderInMemory();
  process.env.TEST_SCRATCH = scratch ?? "";
  return () => {
    for (const dir of [root, scratch]) if (dir) rmSync(dir, { recursive: true, force: true, maxRetries: 5 });
  };
}

/** Replacing a file waits for the disk on ext4, and a turn replaces many. Null where Linux has no room to spare. */
function folderInMemory() {
  let dir: string | undefined;
  try {
    const { bavail, bsize } = statfsSync("/dev/shm");
    if (bavail * bsize < 4 * 2 ** 30) return null;
    dir = mkdtempSync("/dev/shm/ralph-");
    // Tests run git hooks and stand-in programs from there, which a `noexec` mount forbids.
    writeFileSync(join(dir, "probe"), "", { mode: 0o755 });
    accessSync(join(dir, "probe"), constants.X_OK);
    return dir;
  } catch {
    if (dir) rmSync(dir, { recursive: true, force: true });
    return null;
  }
}

/** Node reads them at each start, which takes longer than the start itself. Only npm needs them: see `npmEnv`. */
function setCertificatesAside() {
  if (process.env.NODE_EXTRA_CA_CERTS) process.env.TEST_CA_CERTS = process.env.NODE_EXTRA_CA_CERTS;
  delete process.env.NODE_EXTRA_CA_CERTS;
}

function buildIfStale() {
  if (!isStale()) return;
  if (spawnSync(process.execPath, [join(checkout, "hooks/build.cjs")], { stdio: "inherit" }).status === 0) return;
  // Else the next run could take half a build for a fresh one.
  rmSync(join(checkout, "dist/cli.js"), { force: true });
  throw new Error("The build failed. Fix the error above. If a package is missing, run: npm run setup");
}

/** The plugin builds its own bundles alone, so the CLI's tells when all were last built. */
function isStale() {
  const modifiedAt = (file: string) => statSync(join(checkout, file), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const inside = (dir: string) =>
    readdirSync(join(checkout, dir), { recursive: true, encoding: "utf8" }).map((file) => join(dir, file));
  const sources = [...inside("src"), ...inside("hooks"), "package.json", "package-lock.json"];
  return Math.max(...sources.map(modifiedAt)) >= modifiedAt("dist/cli.js");
}

/** A copy, so that an edit or a build during the run changes nothing. With `src/` empty, no hook builds again. */
function install(root: string) {
  // For what one test file makes and others use, such as the packed package.
  process.env.TEST_RUN_DIR = mkdtempSync(join(root, "run-"));
  mkdirSync(join(root, "src"), { recursive: true });
  const filter = (path: string) => path !== join(checkout, "dist/types") && !/\.(cache|tmp)$/.test(path);
  for (const entry of ["hooks", "commands", "config.schema.json", "package.json", "dist"]) {
    cpSync(join(checkout, entry), join(root, entry), { recursive: true, filter });
  }
  fillCodeCache(root);
}

/** The cache holds the functions that the first run calls, so that one goes through most of the engine. */
export function fillCodeCache(root: string) {
  const [cli, dir] = [join(root, "dist/cli.js"), mkdtempSync(join(tmpdir(), "ralph first run "))];
  const options = { cwd: dir, env: { PATH: process.env.PATH, HOME: dir, USERPROFILE: dir, GIT_CONFIG_NOSYSTEM: "1" } };
  writeFileSync(join(dir, "TODO.md"), "- [ ] Write a file\n");
  spawnSync("git", ["init", "-q"], options);
  const agent = "echo a > a.txt; echo '<promise>DONE</promise>'";
  spawnSync(process.execPath, [cli, "plan", "TODO.md", "--check", "test -f a.txt", "--agent-command", agent], options);
  rmSync(dir, { recursive: true, force: true });
}
