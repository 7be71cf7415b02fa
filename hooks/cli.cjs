#!/usr/bin/env node
// Built as dist/cli.js. Starts the `ralph` command as launch.cjs starts a hook, from the code that its first run compiled.
require("./code-cache.cjs").runCached(require("node:path").join(__dirname, "cli-main.js"));
