import { expect, test } from "vitest";
import { userAt } from "../cli/support";
import { checklistText } from "../support/plans";
import { folder, repo, tempDir } from "../support/project";

/** Loaded into ralph's process. It lists each program that is started, and each large file that is read. */
const COUNTER = `
const [fs, processes] = [require("node:fs"), require("node:child_process")];
const [read, spawn] = [fs.readFileSync, processes.spawn];
const note = (line) => fs.appendFileSync(__dirname + "/work", line + "\\n");
fs.readFileSync = (path, ...rest) => {
  const contents = read(path, ...rest);
  if (String(path).includes(".msw") && contents.length > 50_000) note("read");
  return contents;
};
processes.spawn = (program, args, ...rest) => {
  note(program.includes("git") ? args.join(" ") : "agent");
  return spawn(program, args, ...rest);
};`;

test("a task reads neither a long plan's state nor a long reflog, and says which task a notice is about", async () => {
  const project = repo({ "TODO.md": checklistText(...Array.from({ length: 1000 }, (_, index) => `Part ${index}`)) });
  project.write({ ".git/logs/HEAD": project.read(".git/logs/HEAD").repeat(100) });
  const counter = folder({ "count.cjs": COUNTER });
  const NODE_OPTIONS = `--require ${JSON.stringify(counter.path("count.cjs"))}`;
  const user = userAt({ project, env: { PATH: process.env.PATH ?? "", HOME: tempDir("home"), NODE_OPTIONS } });
  const agent = "echo $$ >> work.txt; echo '<promise>DONE</promise>'";
  const flags = ["--agent-command", agent, "--check", "true", "--max-iterations", "3"];
  const { stdout } = await user.ralph("plan", "TODO.md", ...flags);

  expect(project.git("rev-list", "--count", "HEAD")).toBe("4");
  const work = counter.read("work");
  expect(work.match(/^read$/gm)).toHaveLength(1);
  expect(new Set(work.match(/(?<=--walk-reflogs --max-count=)\d+/g))).toEqual(new Set(["20"]));
  expect(stdout.match(/.*No check fails before the loop/g)).toEqual([expect.stringMatching(/^part-0-/)]);
});
