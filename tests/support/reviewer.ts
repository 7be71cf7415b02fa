import { chmodSync } from "node:fs";
import { delimiter } from "node:path";
import { folder } from "./project";

export const APPROVAL = { requirements: [{ text: "The task", met: true, evidence: "It is done." }] };

const RESULT = { type: "result", subtype: "success", is_error: false, result: "", structured_output: APPROVAL };

/** The first line for a script that stands in for `claude`: started as a reviewer, it approves and takes no turn. */
export const APPROVE_AS_CLAUDE = `case " $* " in *" --json-schema "*) read -r prompt; echo '${JSON.stringify(RESULT)}'; exit;; esac`;

/** The PATH with a `claude` that only approves, so that a played conversation never starts the developer's own. */
export function pathWithReviewer(): string {
  const bin = folder({ claude: `#!/bin/sh\n${APPROVE_AS_CLAUDE}\nexit 1\n` });
  chmodSync(bin.path("claude"), 0o755);
  return `${bin.root}${delimiter}${process.env.PATH}`;
}
