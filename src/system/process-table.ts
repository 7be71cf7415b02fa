import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** When it started, in a form that only compares for equality. */
  started: string;
}

const hasProcFs = (): boolean => process.platform === "linux" && existsSync("/proc/self/stat");

/** Living processes, zombies left out. Empty on Windows. */
export function listProcesses(): ProcessRow[] {
  if (process.platform === "win32") return [];
  if (!hasProcFs()) return fromPs(["-A"]);
  return readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? fromProcFs(Number(name)) : []));
}

/** Tells this process from a later one with the same pid, across reboots too. Null when it is not running. */
export function processIdentity(pid: number): string | null {
  if (!Number.isInteger(pid) || pid < 1) return null;
  if (process.platform === "win32") {
    const script = `(Get-Process -Id ${pid}).StartTime.ToFileTimeUtc()`;
    return output("powershell", ["-NoProfile", "-Command", script]).trim() || null;
  }
  if (!hasProcFs()) return fromPs(["-p", String(pid)])[0]?.started ?? null;
  const [row] = fromProcFs(pid);
  return row ? `${read("/proc/sys/kernel/random/boot_id").trim()}:${row.started}` : null;
}

function fromProcFs(pid: number): ProcessRow[] {
  const stat = read(`/proc/${pid}/stat`);
  // The name comes first, in brackets, and may hold anything.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  if (stat === "" || fields[0] === "Z") return [];
  return [{ pid, parent: Number(fields[1]), group: Number(fields[2]), started: fields[19] ?? "" }];
}

function fromPs(selection: string[]): ProcessRow[] {
  const columns = ["pid=", "ppid=", "pgid=", "stat=", "lstart="].flatMap((column) => ["-o", column]);
  return output("ps", [...selection, ...columns])
    .split("\n")
    .flatMap((line) => {
      const [pid, parent, group, state, ...started] = line.trim().split(/\s+/);
      if (!state || state.startsWith("Z")) return [];
      return [{ pid: Number(pid), parent: Number(parent), group: Number(group), started: started.join(" ") }];
    });
}

// A process may end at any moment, and both of these then give nothing.
function read(path: string): string {
  try {
    return readFileSync(path, "utf8");
  } catch {
    return "";
  }
}

function output(program: string, args: string[]): string {
  try {
    const env = { ...process.env, LC_ALL: "C", TZ: "UTC" };
    return execFileSync(program, args, {
      encoding: "utf8",
      env,
      stdio: ["ignore", "pipe", "ignore"],
      windowsHide: true,
    });
  } catch {
    return "";
  }
}
