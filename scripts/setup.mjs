// Makes a checkout ready to test: installs what is missing or stale, then builds. Needs only Node and npm.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

const root = join(dirname(fileURLToPath(import.meta.url)), "..");
const e2e = join(root, "tests", "e2e");

function run(commandLine, cwd) {
  // Under `npm run`, this names the root package, whichever folder the next npm starts in.
  const { npm_config_local_prefix: _, ...env } = process.env;
  // Through a shell, since npm is a .cmd file on Windows.
  const { status } = spawnSync(commandLine, { cwd, env, shell: true, stdio: "inherit" });
  if (status === 0) return;
  console.error(`Setup stopped: \`${commandLine}\` failed in ${cwd}. Fix the error above, then run: npm run setup`);
  process.exit(1);
}

function packagesIn(lockfile) {
  try {
    return JSON.parse(readFileSync(lockfile, "utf8")).packages;
  } catch {
    return null;
  }
}

/** npm lists what it installed in node_modules/.package-lock.json, and writes that last. */
function isInstalled(folder) {
  const wanted = packagesIn(join(folder, "package-lock.json"));
  const installed = packagesIn(join(folder, "node_modules", ".package-lock.json"));
  if (!wanted || !installed) return false;
  return Object.entries(wanted).every(([path, { version, optional }]) => {
    if (path === "" || (optional && !installed[path])) return true;
    return installed[path]?.version === version && existsSync(join(folder, path));
  });
}

function install(folder, what) {
  if (isInstalled(folder)) return;
  console.error(`Installing ${what}…`);
  // npm 10 runs every install script and npm 11 warns about each. Only Claude Code's is needed, and is run below.
  run("npm ci --include=dev --include=optional --ignore-scripts --no-audit --no-fund", folder);
}

/** Until its install script has run, the `claude` command is a stub that fails. */
function finishClaudeCode() {
  const folder = join(e2e, "node_modules", "@anthropic-ai", "claude-code");
  const works = spawnSync(join(folder, "bin", "claude.exe"), ["--version"], { stdio: "ignore" }).status === 0;
  if (!works) run("node install.cjs", folder);
}

install(root, "ralph's dependencies");
install(e2e, "Claude Code, pi and Codex for the end-to-end tests");
install(join(e2e, "newer-pi"), "the newer pi and its Node");
finishClaudeCode();
run("npm run --silent build", root);
