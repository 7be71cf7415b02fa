import { runCommand } from "./program";

// A run outlives whoever reads its output: a pipe that was closed, or a terminal that has gone.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
runCommand();
