import { expect, test } from "vitest";
import { userAt } from "../cli/support";
import { checklistText } from "../support/plans";
import { folder, repo, tempDir } from "../support/project";

/** Loaded into ralph's process. It lists each program that is started, and each large file that is read or written. */
const COUNTER = `
const [fs, processes] = [require("node:fs"), require("node:child_process")];
const [read, rename, spawn] = [fs.readFileSync, fs.renameSync, processes.spawn];
const note = (line) => fs.appendFileSync(__dirname + "/work", line + "\\n");
fs.readFileSync = (path, ...rest) => {
  const contents = read(path, ...rest);
  if (String(path).includes(".msw") && contents.length > 50_000) note("read");
  return contents;
};
fs.renameSync = (from, to) => {
  if (to.includes(".msw") && fs.statSync(from).size > 50_000) note("write " + require("node:path").basename(to));
  rename(from, to);
};
processes.spawn = (program, args, ...rest) => {
  note(program.includes("git") ? args.join(" ") : "agent");
  return spawn(program, args, ...rest);
};`;

test("a task touches neither the rows that wait nor a long reflog, and its notices name it", async () => {
  const project = repo({ "TODO.md": checklistText(...Array.from({ length: 1000 }, (_, index) => `Part ${index}`)) });
  project.write({ ".git/logs/HEAD": project.read(".git/logs/HEAD").repeat(100) });
  const counter = folder({ "count.cjs": COUNTER });
  const NODE_OPTIONS = `--require ${JSON.stringify(counter.path("count.cjs"))}`;
  const env = { PATH: process.env.PATH ?? "", HOME: tempDir("home") };
  const user = userAt({ project, env: { ...env, NODE_OPTIONS } });
  const agent = "echo $$ >> work.txt; echo '<promise>DONE</promise>'";
  const flags = ["--agent-command", agent, "--check", "true", "--max-iterations", "3"];
  const { stdout } = await user.start("plan", "TODO.md", ...flags).ended;

  expect(project.git("rev-list", "--count", "HEAD")).toBe("4");
  const { tasks } = JSON.parse((await userAt({ project, env }).ralph("status", "--json")).stdout).loop;
  expect(tasks.map(({ status }) => status)).toEqual([...Array(3).fill("done"), ...Array(997).fill("open")]);
  const work = counter.read("work");
  expect(work.match(/^(read|write .*)$/gm)).toEqual(["write table-a.json"]);
  expect(new Set(work.match(/(?<=--walk-reflogs --max-count=)\d+/g))).toEqual(new Set(["20"]));
  expect(stdout.match(/.*No check fails before the loop/g)).toEqual([expect.stringMatching(/^part-0-/)]);
});
