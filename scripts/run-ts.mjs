// Runs a TypeScript script of this checkout, which Node 20 cannot do by itself: node scripts/run-ts.mjs FILE [ARGS]
import { createRequire } from "node:module";
import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { buildSync } from "esbuild";

const [entry] = process.argv.splice(2, 1);
// Inside the checkout, because the test harness finds the agents by walking up from its own file.
const outfile = fileURLToPath(new URL(`../.cache/${basename(entry, ".ts")}.cjs`, import.meta.url));
// Its CommonJS entry cannot be bundled.
const alias = { "jsonc-parser": "jsonc-parser/lib/esm/main.js" };
buildSync({
  entryPoints: [entry],
  outfile,
  alias,
  bundle: true,
  platform: "node",
  target: "node20",
  logLevel: "error",
});
createRequire(import.meta.url)(outfile);
