import { appendFileSync } from "node:fs";
import { folder, type Project } from "../tests/support/project";
import { timed } from "./measure";

const FILES_PER_FOLDER = 50;

function sourcePath(index: number): string {
  const module = Math.floor(index / FILES_PER_FOLDER);
  return `src/part-${Math.floor(module / FILES_PER_FOLDER)}/module-${module}/file-${index}.js`;
}

/** A repository of this many source files of 1 KB, all committed and packed, as after a clone. */
export function projectOf(fileCount: number): Project {
  const project = folder();
  project.git("init", "-q", "-b", "main");
  const files = Array.from({ length: fileCount }, (_, index) => {
    const text = `export const value${index} = "some text that fills a line";\n`.repeat(20);
    return `M 644 inline ${sourcePath(index)}\ndata ${text.length}\n${text}`;
  });
  const commit = "commit refs/heads/main\ncommitter Bench <bench@example.invalid> 0 +0000\ndata 0\n";
  timed("git", ["fast-import", "--quiet"], { cwd: project.root, input: commit + files.join("") });
  project.git("reset", "-q", "--hard");
  // git reads every file that is as new as its index, to the second. In a project that is in use, few are.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);
  project.git("update-index", "--refresh", "--force-write-index");
  return project;
}

/** What an agent does in a turn: it changes three of the first thousand files, in different folders. */
export function editThreeFiles(project: Project, turn: number): void {
  for (const offset of [0, 333, 666]) {
    appendFileSync(project.path(sourcePath((turn + offset) % 1000)), `export const turn${turn} = true;\n`);
  }
}
