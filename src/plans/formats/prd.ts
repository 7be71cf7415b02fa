import * as z from "zod/mini";
import { validate } from "../../system/stored";
import { digest, oneLine } from "../../text/text";
import { messageOf, RalphError } from "../../types/ralph-error";
import type { PlanFormat } from "../plan";
import { type Entry, readPlanFile, singleFilePlan, TITLE_LENGTH } from "./shared";

const text = z.nullish(z.string());
const lines = z.nullish(z.union([z.string(), z.array(z.string())], "expected a text or a list of texts"));
const priority = z.union(
  [z.number(), z.string().check(z.regex(/^\s*\d+(?:\.\d+)?\s*$/, "expected a number"))],
  "expected a number",
);

const storySchema = z.object({
  id: z.nullish(z.union([z.string(), z.number()], "expected a text or a number")),
  title: text,
  description: text,
  acceptanceCriteria: lines,
  acceptance: lines,
  steps: z.catch(lines, null),
  notes: lines,
  priority: z.nullish(priority),
  passes: z.optional(z.unknown()),
});
type Story = z.infer<typeof storySchema>;

const prdSchema = z.object({
  branchName: z.optional(z.unknown()),
  project: z.optional(z.unknown()),
  projectName: z.optional(z.unknown()),
  description: z.optional(z.unknown()),
  userStories: z.optional(z.array(storySchema)),
  stories: z.optional(z.array(storySchema)),
});

export const prdFormat: PlanFormat = {
  name: "prd",
  recognises: (path) => /\.json$/i.test(path) || /^\s*\{\s*"/.test(readPlanFile(path)),
  load(source) {
    const refuse = (fault: string): never => {
      throw new RalphError("invalid_options", `${source.path} ${fault}`);
    };
    const result = validate(prdSchema, parseJson(readPlanFile(source.path), refuse));
    if ("problem" in result) return refuse(`is not a prd.json (${result.problem}). Correct it and run again.`);
    const prd = result.value;
    const stories =
      prd.userStories ?? prd.stories ?? refuse('has no "userStories" list. Add one, or name a checklist.');
    if (stories.length === 0) refuse('has no tasks. Add a story to "userStories".');
    const blank = stories.findIndex((story) => titleOf(story) === "");
    if (blank >= 0) refuse(`has a story with no title or description (number ${blank + 1}). Give it one.`);

    const background = [prd.project ?? prd.projectName, prd.description].filter((part) => typeof part === "string");
    const rank = (story: Story): number => Number(story.priority ?? Number.MAX_SAFE_INTEGER);
    const entries = stories.toSorted((a, b) => rank(a) - rank(b)).map((story) => toEntry(story, background));
    const warnings = stories
      .filter((story) => story.passes && story.passes !== true)
      .map((story) => `Story ${idOf(story)} is taken as open: only "passes": true, unquoted, marks it done.`);
    // By custom the next feature's file takes this one's place, with a new branch, and starts again at US-001.
    const edition = typeof prd.branchName === "string" ? prd.branchName : "";
    return { ...singleFilePlan(source, entries, warnings), edition };
  },
};

function parseJson(json: string, refuse: (fault: string) => never): unknown {
  try {
    return JSON.parse(json);
  } catch (error) {
    return refuse(`is not valid JSON (${oneLine(messageOf(error), 200)}). Correct it and run again.`);
  }
}

const titleOf = (story: Story): string => story.title?.trim() || story.description?.trim() || "";
const listOf = (value: Story["notes"]): string[] => [value ?? []].flat().filter((line) => line.trim() !== "");

function idOf(story: Story): string {
  return oneLine(String(story.id ?? ""), TITLE_LENGTH) || `story-${digest(titleOf(story)).slice(0, 6)}`;
}

function toEntry(story: Story, background: string[]): Entry {
  const id = idOf(story);
  const title = titleOf(story);
  const criteria = listOf(story.acceptanceCriteria ?? story.acceptance ?? story.steps).map((line) => `- ${line}`);
  const notes = listOf(story.notes);
  const body = [
    title,
    story.description?.trim() === title ? "" : story.description,
    criteria.length > 0 && `Acceptance criteria:\n${criteria.join("\n")}`,
    notes.length > 0 && `Notes: ${notes.join("\n")}`,
  ];
  return {
    id,
    key: id,
    title,
    done: story.passes === true,
    body: body.filter(Boolean).join("\n\n"),
    background: () => background.join("\n\n"),
  };
}
