import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { TestContext } from "vitest";
import { confinesChecks, whyNoSandbox } from "../../src/sandbox/bubblewrap";
import { atTestEnd } from "./cleanup";

let reason: Promise<string | null> | undefined;

/** Skips a test where no sandbox can be made, and says why. */
export async function needSandbox({ skip, task }: TestContext) {
  reason ??= confinesChecks() ? whyNoSandbox() : Promise.resolve("Only Linux confines the checks.");
  const why = await reason;
  if (why === null) return;
  // The default reporter does not show a skipped test's note.
  process.stderr.write(`Skipped "${task.name}": ${why}\n`);
  skip(why);
}

/** A server on this machine's loopback, outside any sandbox. */
export async function hostServer() {
  const paths: string[] = [];
  const server = createServer((request, response) => {
    paths.push(request.url ?? "");
    response.end(`served ${request.url}\n`);
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  atTestEnd(async () => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  return { port, paths, url: `http://127.0.0.1:${port}` };
}
