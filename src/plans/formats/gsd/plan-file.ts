import { posix } from "node:path";
import { proseLines } from "../../../text/markdown";
import { oneLine } from "../../../text/text";
import { TITLE_LENGTH } from "../shared";
import { readFrontMatter } from "./front-matter";

export interface PlanFacts {
  title: string;
  superseded: boolean;
  wave: number | null;
  /** As written; null when the plan does not say. */
  dependsOn: string[] | null;
  filesModified: string[];
  /** Why it needs a person. */
  person: string | null;
  needsSetup: boolean;
  testDriven: boolean;
}

const CHECKPOINT = /(?<!`)<task\s[^<>]{0,500}?\btype\s{0,9}=\s{0,9}["']?(checkpoint[\w:-]{0,40})/i;
/** Every plan may list these, and no agent in a worktree touches them. */
export const SHARED_FILES = ["STATE.md", "ROADMAP.md", "REQUIREMENTS.md"];
const isShared = (file: string): boolean =>
  SHARED_FILES.some((name) => file.toLowerCase() === `.planning/${name.toLowerCase()}`);

export function parsePlanFile(text: string): PlanFacts {
  const matter = readFrontMatter(text);
  const wave = Number.parseInt(matter.text("wave") ?? "", 10);
  const files = matter.list("files_modified").map((file) => posix.normalize(file.replaceAll("\\", "/")));
  return {
    title: oneLine(matter.text("title") ?? titleOf(matter.body), TITLE_LENGTH),
    superseded: matter.text("status")?.toLowerCase() === "superseded",
    wave: Number.isNaN(wave) ? null : wave,
    dependsOn: matter.has("depends_on") ? matter.list("depends_on").flatMap((item) => item.split(",")) : null,
    filesModified: files.filter((file) => !isShared(file)),
    person: personFor(matter.text("autonomous"), matter.body),
    needsSetup: matter.list("user_setup").length > 0,
    testDriven: matter.text("type") === "tdd" || /\b(?:type="tdd"|tdd="true")/.test(matter.body),
  };
}

function personFor(autonomous: string | null, body: string): string | null {
  const checkpoint = CHECKPOINT.exec(body)?.[1];
  if (checkpoint) return `It has a ${checkpoint} task, which needs a person.`;
  const unattended = autonomous === null || autonomous.toLowerCase() === "true";
  return unattended ? null : `It is marked "autonomous: ${oneLine(autonomous, 40)}", so it needs a person.`;
}

function titleOf(body: string): string {
  const objective = body.split(/<objective>/i, 2)[1]?.split(/<\/objective>/i, 1)[0];
  const firstLine = proseLines(objective ?? body).find((line) => /^[^<]/.test(line.trim())) ?? "";
  return firstLine.trim().replace(/^#+/, "");
}
