import { accessSync, constants, existsSync, statSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";

/** Where a program is on PATH, `.cmd` shims included; null when it is not installed. */
export function findProgram(name: string, env: NodeJS.ProcessEnv = process.env): string | null {
  const endings = process.platform === "win32" ? (env.PATHEXT ?? ".EXE;.CMD;.BAT").split(";") : [""];
  const folders = (env.PATH ?? env.Path ?? "").split(delimiter).filter(Boolean);
  return folders.flatMap((folder) => endings.map((ending) => join(folder, name + ending))).find(isExecutable) ?? null;
}

/** How to run a command line that the user wrote: in `sh`, which on Windows is Git Bash's. */
export function shellInvocation(commandLine: string): { program: string; args: string[] } {
  return { program: process.platform === "win32" ? gitBashShell() : "/bin/sh", args: ["-c", commandLine] };
}

function gitBashShell(): string {
  const git = findProgram("git");
  const besideGit = git && join(dirname(git), "..", "bin", "sh.exe");
  return besideGit && existsSync(besideGit) ? besideGit : "sh";
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
