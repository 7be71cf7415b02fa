// Runs one hook's bundle, after setting the plugin up if it has to. Plain JavaScript that an old Node can read.
const { existsSync } = require("node:fs");
const { join } = require("node:path");

const hook = process.argv[2];
const bundle = join(__dirname, "..", "dist", `hook-${hook}.js`);

try {
  const [major, minor] = process.versions.node.split(".").map(Number);
  if (major < 20 || (major === 20 && minor < 12)) {
    throw new Error(
      `It needs Node.js 20.12 or later, and this is ${process.versions.node}. Update Node and restart Claude Code.`,
    );
  }
  // Only a slash command looks for newer source: the other hooks run too often.
  if (hook === "command" || !existsSync(bundle)) require("./setup.cjs").setUp();
  // Once all its work is done, Node would still spend milliseconds freeing memory.
  process.once("beforeExit", () => process.exit());
  require("./code-cache.cjs").runCached(bundle);
} catch (error) {
  const problem = `ralph could not start. ${error.message}`;
  if (hook === "command") console.log(JSON.stringify({ continue: false, stopReason: problem }));
  if (hook === "stop") console.log(JSON.stringify({ systemMessage: problem }));
}
