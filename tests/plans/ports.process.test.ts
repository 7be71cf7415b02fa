import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import { expect, it } from "vitest";
import { shellQuote } from "../../src/text/text";
import { gsdFiles } from "../support/plans";
import { folder, repo } from "../support/project";
import { planner } from "./driver";

/** Two tasks that finish together. Their check holds one port, until `mayClose` holds. */
async function runOnOnePort(mayClose: string, ...flags: string[]) {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  const shared = folder({
    "check.js": `
      const fs = require("fs"), clashed = __dirname + "/clashed";
      require("net").createServer()
        .on("error", (error) => { fs.writeFileSync(clashed, ""); throw error; })
        .listen(${port}, "127.0.0.1", () => setInterval(() => ${mayClose} && process.exit(), 300));`,
  });
  const user = planner(repo(gsdFiles({ "01-01": {}, "01-02": {} })), {
    "*": "await prompt-01-01-1; await prompt-01-02-1; finish",
  });
  const check = `node ${shellQuote(shared.path("check.js"))}`;
  const run = await user.plan("--parallel", "2", "--no-baseline", "--check", check, ...flags);
  return { ...run, clashed: shared.has("clashed") };
}

it.concurrent("names --serial-checks, once, when the checks of parallel tasks want the same port", async () => {
  const run = await runOnOnePort("fs.existsSync(clashed)");
  expect(run.stdout.match(/use --serial-checks/g)).toHaveLength(1);
});

it.concurrent("runs them one task at a time under --serial-checks", async () => {
  expect(await runOnOnePort("true", "--serial-checks")).toMatchObject({ exitCode: 0, clashed: false });
});
