import { shellQuote } from "../../src/text/text";
import { userAt } from "../cli/support";
import { folder, type Project, tempHome, until } from "../support/project";

export const DONE = "echo '<promise>DONE</promise>'";
export const BLOCKED = "echo '<blocked>No key for the API</blocked>'";

/**
 * A user of `ralph plan`, and an agent command that runs a shell snippet for each task. A snippet is chosen by the
 * start of the task's id, or else `*` is. In it `$ID` is the id, `$N` the task's turn and `$A` a folder outside the
 * project. `finish` writes `$ID.txt` and, under GSD, the summary; `await NAME` waits for `$A/NAME`.
 */
export function planner(project: Project, snippets: Record<string, string> = {}) {
  const { "*": otherwise = "finish", ...named } = snippets;
  const agent = folder({
    order: "",
    "agent.sh": [
      'A=$(dirname "$0"); cat > "$A/in-$$"',
      `ID=$(sed -n -e 's/^# Task //p' -e 's/^# Execute GSD plan \\([^:]*\\):.*/\\1/p' "$A/in-$$" | head -1 | sed 's/-[0-9a-f]\\{4\\}$//')`,
      'echo "$ID" >> "$A/order"; N=$(grep -c "^$ID$" "$A/order"); mv "$A/in-$$" "$A/prompt-$ID-$N"',
      'await() { while [ -d "$A" ] && [ ! -e "$A/$1" ]; do sleep 0.05; done; }',
      'hold() { : > "$A/holding-$ID"; await "released-$ID"; }',
      'summary() { D=.planning/phases/$(echo "$ID" | cut -d- -f1)-work; mkdir -p "$D"; printf -- "---\\nstatus: %s\\n---\\n" "$1" > "$D/$ID-SUMMARY.md"; }',
      `finish() { echo "$ID" >> "$ID.txt"; case $ID in [0-9]*) summary complete;; esac; echo "Built $ID."; ${DONE}; }`,
      "case $ID in",
      ...Object.entries(named).map(([id, snippet]) => `${id}*)\n${snippet}\n;;`),
      `*)\n${otherwise}\n;;`,
      "esac",
    ].join("\n"),
  });
  const env = { PATH: process.env.PATH ?? "", HOME: tempHome(), GIT_CONFIG_NOSYSTEM: "1" };
  const user = userAt({ project, env });
  const flags = (args: string[]) => ["plan", "--agent-command", `sh ${shellQuote(agent.path("agent.sh"))}`, ...args];
  return {
    ...user,
    agent,
    flags,
    plan: (...args: string[]) => user.ralph(...flags(args)),
    begin: (...args: string[]) => user.start(...flags(args)),
    list: async (...args: string[]) => JSON.parse((await user.ralph("plan", "--list", "--json", ...args)).stdout).tasks,
    /** The task of each turn. A checklist's ids are given without their digest. */
    order: () => agent.read("order").split("\n").filter(Boolean),
    prompt: (id: string, turn = 1) => agent.read(`prompt-${id}-${turn}`),
    holding: (id: string) => until(() => agent.has(`holding-${id}`), `task ${id}`),
    signal: (name: string) => agent.write({ [name]: "" }),
    /** Oldest first, without the first commit. */
    subjects: () => project.git("log", "--reverse", "--format=%s").split("\n").slice(1),
  };
}
