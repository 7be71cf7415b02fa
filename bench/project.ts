import { appendFileSync } from "node:fs";
import { folder, type Project } from "../tests/support/project";

const FILES_PER_FOLDER = 50;

function sourcePath(index: number): string {
  const module = Math.floor(index / FILES_PER_FOLDER);
  return `src/part-${Math.floor(module / FILES_PER_FOLDER)}/module-${module}/file-${index}.js`;
}

/** A repository of this many source files of 1 KB, all committed and packed, as after a clone. */
export function projectOf(fileCount: number): Project {
  const project = folder();
  for (let index = 0; index < fileCount; index++) {
    project.write({ [sourcePath(index)]: `export const value${index} = "some text that fills a line";\n`.repeat(20) });
  }
  // git reads every file that is as new as its index, to the second. In a project that is in use, few are.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1100);
  project.git("init", "-q", "-b", "main");
  project.git("config", "user.name", "Bench");
  project.git("config", "user.email", "bench@example.invalid");
  project.git("config", "gc.auto", "0");
  // With a threshold of one byte, git writes the files straight into a pack.
  project.git("-c", "core.bigFileThreshold=1", "add", "-A");
  project.git("commit", "-q", "-m", "first");
  return project;
}

/** What an agent does in a turn: it changes three of the first thousand files, in different folders. */
export function editThreeFiles(project: Project, turn: number): void {
  for (const offset of [0, 333, 666]) {
    appendFileSync(project.path(sourcePath((turn + offset) % 1000)), `export const turn${turn} = true;\n`);
  }
}
