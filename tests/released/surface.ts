import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { conversationOn } from "../drivers/conversation";
import { ANSWER_FILES, answers, CHECK, library, ralphDir, type Stage, solves, stageFor } from "../drivers/stage";
import { projectAt, repo, until } from "../support/project";

const build = projectAt(ralphDir);
const emptyStage = () => stageFor(repo(), [{}]);

/** What other programs can rely on, by part. Each gives one line for each name that the build under test has. */
export const SURFACE: Record<string, () => Promise<string[]> | string[]> = {
  async commands() {
    const { ralph } = emptyStage();
    const help = (await ralph("--help")).stdout;
    const lines = optionsIn(help);
    for (const [, name = ""] of help.matchAll(/^ {2}(?!ralph |help )([a-z]+) /gm)) {
      lines.push(name, ...optionsIn((await ralph(name, "--help")).stdout).map((option) => `${name} ${option}`));
    }
    return lines;
  },

  async slashCommands() {
    const conversation = conversationOn(emptyStage());
    const lines: string[] = [];
    for (const file of readdirSync(build.path("commands"))) {
      const name = basename(file, ".md");
      const hint = /^argument-hint:.*/m.exec(build.read(join("commands", file)))?.[0] ?? "";
      const { text, goesOn } = await conversation.command(name, "--help");
      const options = [...optionsIn(text), ...(hint.match(/--[a-z-]+/g) ?? [])];
      if (text !== "" && !goesOn) lines.push(name, ...options.map((option) => `${name} ${option}`));
    }
    return lines;
  },

  configKeys: () => Object.keys(build.json("config.schema.json").properties),

  library() {
    const { exports, bin } = build.json("package.json");
    const members = Object.entries(library()).flatMap(([name, value]) => {
      const own = typeof value === "function" ? methodsOf(value.prototype) : Object.keys(value);
      return [name, ...own.map((member) => `${name}.${member}`)];
    });
    return [...members, ...Object.keys(exports).map((path) => `import ${path}`), `bin ${Object.keys(bin)[0]}`];
  },

  async run() {
    const script = [{ fault: "rate_limit" as const }, answers(41, { waits: true }), solves({ waits: true })];
    const stage = stageFor(repo(ANSWER_FILES), script);
    const onEnd = 'cat >> "$HOME/on-end.jsonl"';
    const flags = ["--name", "job", "--check", CHECK, "--commit", "--max-iterations", "2", "--on-end", onEnd];
    const run = stage.startRalph(["run", "Find the answer", "--json", ...flags]);
    await stage.waiting(2);
    await stage.ralph("followup", "job", "Try 42");
    await stage.ralph("pause", "job");
    stage.release(2);
    await until(() => stage.project.json(".msw/loops/job/state.json").iteration === 1, "the first iteration");
    await until(() => /"type":"iteration"/.test(run.output.stdout) && /"type":"paused"/.test(run.output.stdout));
    const lines = [...(await outputOf(stage, "status")), ...(await outputOf(stage, "list"))];
    await stage.ralph("resume", "job");
    stage.release(3);
    return [
      ...lines,
      ...eventKeys("run", (await run.ended).stdout),
      ...eventKeys("logs", (await stage.ralph("logs", "--json")).stdout),
      ...(await outputOf(stage, "rollback", "1")),
      ...jsonLines(projectAt(stage.env.HOME).read("on-end.jsonl")).flatMap((end) => keysOf(end, `on-end ${end.event}`)),
    ];
  },

  async plan() {
    const stage = stageFor(repo({ ...ANSWER_FILES, "TODO.md": "- [ ] One\n- [ ] Two\n" }), [solves(), answers(41)]);
    const { stdout } = await stage.ralph("plan", "TODO.md", "--json", "--check", CHECK, "--attempts", "1");
    return [
      ...eventKeys("plan", stdout),
      ...(await outputOf(stage, "plan", "TODO.md", "--list")),
      ...(await outputOf(stage, "status")),
    ];
  },

  async exitCodes() {
    const script = [solves(), answers(41), { fault: "crash" as const }, { waits: true }];
    const stage = stageFor(repo(ANSWER_FILES), script);
    const run = (...flags: string[]) => stage.ralph("run", "Find the answer", "--check", CHECK, ...flags);
    const lines = [
      `done ${(await run()).exitCode}`,
      `unfinished ${(await run("--max-iterations", "1")).exitCode}`,
      `error ${(await run()).exitCode}`,
      `usage ${(await run("--max-iterations", "many")).exitCode}`,
    ];
    const cancelled = run();
    await stage.waiting(4);
    await stage.ralph("stop");
    return [...lines, `cancelled ${(await cancelled).exitCode}`];
  },

  doctor: () => outputOf(emptyStage(), "doctor"),
};

const optionsIn = (help: string) =>
  [...help.matchAll(/^ {2}(?:(-\w), )?(--[a-z-]+)/gm)].flatMap(([, short, long = ""]) => [long, short ?? []].flat());

function methodsOf(prototype: object | null | undefined): string[] {
  if (!prototype || prototype === Object.prototype) return [];
  return [...Object.getOwnPropertyNames(prototype), ...methodsOf(Object.getPrototypeOf(prototype))];
}

const jsonLines = (text: string) => text.match(/.+/g)?.map((line) => JSON.parse(line)) ?? [];

const eventKeys = (command: string, text: string) =>
  jsonLines(text).flatMap((event) =>
    // The inside of a `record` event is the agent's own.
    keysOf(event.type === "record" ? { ...event, record: null } : event, `${command} ${event.type}`),
  );

async function outputOf(stage: Stage, ...args: string[]) {
  return keysOf(JSON.parse((await stage.ralph(...args, "--json")).stdout), args.join(" "));
}

function keysOf(value: unknown, path: string): string[] {
  if (Array.isArray(value)) return value.flatMap((item) => keysOf(item, `${path}[]`));
  if (typeof value !== "object" || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) => [`${path}.${key}`, ...keysOf(inner, `${path}.${key}`)]);
}
