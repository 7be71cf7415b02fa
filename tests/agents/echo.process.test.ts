import { expect, it } from "vitest";
import { commandAgent } from "../../src/agents/command";
import { readTags } from "../../src/core/promise";
import { tempDir } from "../support/project";
import { startTurn } from "./turn";

const TAG = "<promise>DONE</promise>";
const TASK = `${"Make the café's naïve parser pass its tests. ".repeat(6)}\nWhen they pass, that is all.\n\n${TAG}\n\nThanks.`;

async function promises(command: string) {
  const prompt = `# Iteration 1\n\n${TASK}\n\n${"Work in small steps. ".repeat(9)}`;
  const result = await startTurn(commandAgent(command), { cwd: tempDir(), env: process.env, prompt }).result;
  return result.kind === "finished" && readTags(result.finalMessage, { promise: "DONE", prompt: TASK }).promised;
}

it.for(["fold -w 80", "fold -s -w 80", "fold -b -w 9", "fmt -w 80", "fold -s -w 76 | sed 's/.*/| & |/'"])(
  "takes no promise from a prompt that is printed back through `%s`, and still takes the agent's own",
  async (echo) => {
    expect([await promises(echo), await promises(`${echo}; echo; echo '${TAG}'`)]).toEqual([false, true]);
  },
);
