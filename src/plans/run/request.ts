import { join } from "node:path";
import * as z from "zod/mini";
import { readStored, writeStored } from "../../system/stored";
import { RalphError } from "../../types/ralph-error";

const VERSION = 1;

const requestSchema = z.object({
  version: z.literal(VERSION),
  /** The plan's file or folder, relative to the project's root. */
  plan: z.string(),
  startFrom: z.optional(z.string()),
  only: z.optional(z.string()),
});
/** What was asked of `ralph plan`, besides the settings. `ralph resume` asks it again. */
export type StoredRequest = Omit<z.infer<typeof requestSchema>, "version">;

const requestPath = (loopDir: string): string => join(loopDir, "request.json");

export function writeRequest(loopDir: string, request: StoredRequest): void {
  writeStored(requestPath(loopDir), { version: VERSION, ...request });
}

export function readRequest(loopDir: string): StoredRequest {
  const stored = readStored(requestPath(loopDir), { schema: requestSchema, version: VERSION });
  if (stored) return stored;
  throw new RalphError("not_found", `${requestPath(loopDir)} is gone. To carry on, run "ralph plan" again.`);
}
