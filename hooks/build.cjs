// Bundles the source into dist/. Plain JavaScript, because it runs before anything is built.
const { mkdirSync, renameSync, existsSync, writeFileSync } = require("node:fs");
const { dirname, join } = require("node:path");

const root = join(__dirname, "..");

/** Each is a process of its own, so each loads only what it needs. */
const PROGRAMS = {
  cli: "src/cli/main.ts",
  mcp: "src/guidance/mcp-main.ts",
  "hook-stop": "src/plugin/entries/stop.ts",
  "hook-tool": "src/plugin/entries/tool.ts",
  "hook-session": "src/plugin/entries/session.ts",
  "hook-command": "src/plugin/entries/command.ts",
};

function build() {
  const esbuild = require("esbuild");
  const common = { absWorkingDir: root, bundle: true, platform: "node", target: "node20", format: "cjs" };
  const output = { outdir: "dist", write: false, logLevel: "error" };
  const bundles = [{ entryPoints: { index: "src/index.ts" }, packages: "external" }];
  for (const [name, entry] of Object.entries(PROGRAMS)) bundles.push({ entryPoints: { [name]: entry } });
  for (const options of bundles) {
    if (!existsSync(join(root, Object.values(options.entryPoints)[0]))) continue;
    try {
      for (const file of esbuild.buildSync({ ...common, ...output, ...options }).outputFiles)
        replace(file.path, file.contents);
    } catch {
      process.exitCode = 1;
    }
  }
}

/** A hook may be starting at this moment, and must see a whole file. */
function replace(path, contents) {
  mkdirSync(dirname(path), { recursive: true });
  const temp = `${path}.${process.pid}.tmp`;
  writeFileSync(temp, contents, { mode: 0o755 });
  renameSync(temp, path);
}

module.exports = { build };
if (require.main === module) build();
