import { chmodSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, relative, sep } from "node:path";
import { formatBytes } from "../text/units";
import { codeOf, messageOf, RalphError } from "../types/ralph-error";

interface WriteOptions {
  /** False skips the wait for the disk. */
  durable?: boolean;
  mode?: number;
}

/** Replaces a file whole or not at all, and makes its folder. */
export function writeAtomic(path: string, text: string | Buffer, { durable = true, mode }: WriteOptions = {}): void {
  writing(path, () => {
    mkdirSync(dirname(path), { recursive: true });
    // Loaded here, as it brings in node:crypto, which would slow every hook that only reads.
    const writeFileAtomic: typeof import("write-file-atomic") = require("write-file-atomic");
    // Given the text itself, the library takes a short write (a full disk) for a success.
    writeFileAtomic.sync(path, "", {
      fsync: durable,
      mode,
      tmpfileCreated: (temp: string) => writeFileSync(temp, text),
    });
  });
}

/** The mode of ralph's own files, which hold prompts and output that are not masked. */
export const PRIVATE = 0o600;

/** For a file of ralph's own that is not worth a wait for the disk. */
export function writePrivate(path: string, text: string): void {
  writeAtomic(path, text, { durable: false, mode: PRIVATE });
}

/** Makes a folder that only its owner can enter. A disk that has no such modes is no reason to stop. */
export function keepPrivate(dir: string): void {
  writing(dir, () => mkdirSync(dir, { recursive: true }));
  try {
    if (statSync(dir).mode & 0o077) chmodSync(dir, statSync(dir).mode & 0o700);
  } catch {
    // The files in it have their own mode.
  }
}

const WHY_UNWRITABLE: Record<string, string> = {
  ENOSPC: "the disk is full. Free some space.",
  EDQUOT: "your disk quota is used up. Free some space.",
  EFBIG: 'it would pass the limit on file size. Raise "ulimit -f".',
  EACCES: "permission is denied. Make its folder writable.",
  EPERM: "permission is denied. Make its folder writable.",
  EROFS: "the disk is read-only. Mount it writable.",
};

/** Runs a write to `path`. A fault that the user can mend is named, which the system's own message does not do. */
export function writing<T>(path: string, write: () => T): T {
  try {
    return whenFree(write);
  } catch (error) {
    const why = isHeldOpen(error) ? HELD_OPEN : WHY_UNWRITABLE[codeOf(error) ?? ""];
    throw why ? new RalphError("cannot_write", `Cannot write ${path}: ${why}`, { cause: error }) : error;
  }
}

export function moveFile(from: string, to: string): void {
  whenFree(() => renameSync(from, to));
}

const HELD_OPEN = "another program holds it open, or permission is denied. Close that program, or make it writable.";
const HELD_FOR_MS = 2000;

/** Windows refuses to replace or move a file while another process, such as a virus scanner, has it open. */
function isHeldOpen(error: unknown): boolean {
  return process.platform === "win32" && ["EPERM", "EACCES", "EBUSY"].includes(codeOf(error) ?? "");
}

/** Runs a file operation, and tries it again for a moment if the file is held open. */
function whenFree<T>(operation: () => T): T {
  const deadline = Date.now() + HELD_FOR_MS;
  for (;;) {
    try {
      return operation();
    } catch (error) {
      if (!isHeldOpen(error) || Date.now() > deadline) throw error;
      pauseBriefly();
    }
  }
}

/** Blocks for a few milliseconds: a random number, so that two processes that collided do not collide again. */
export function pauseBriefly(): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2 + Math.random() * 20);
}

/** Text as people save it: UTF-8, UTF-16 or Windows-1252, with or without a BOM. Line ends become LF. */
export function decodeText(bytes: Uint8Array): string {
  return decode(bytes).replace(/\r\n?/g, "\n");
}

function decode(bytes: Uint8Array): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || (first && second === 0)) return new TextDecoder("utf-16le").decode(bytes);
  if ((first === 0xfe && second === 0xff) || (first === 0 && second)) return new TextDecoder("utf-16be").decode(bytes);
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    return Buffer.from(bytes)
      .toString("latin1")
      .replace(/[\x80-\x9f]/g, (byte) => WINDOWS_1252.charAt(byte.charCodeAt(0) - 0x80));
  }
}

/** Bytes 0x80 to 0x9F. Some Node releases decode them as Latin-1 whatever they are asked. */
const WINDOWS_1252 = "€\ufffd‚ƒ„…†‡ˆ‰Š‹Œ\ufffdŽ\ufffd\ufffd‘’“”•–—˜™š›œ\ufffdžŸ";

/** Reads a file that a user wrote. `what` names it in errors, as in "prompt file". */
export function readUserFile(path: string, { what, maxBytes }: { what: string; maxBytes: number }): string {
  try {
    const stats = statSync(path);
    if (!stats.isFile())
      throw new RalphError("invalid_options", `The ${what} ${path} is not a file. Name a text file.`);
    if (stats.size > maxBytes) {
      const sizes = `${formatBytes(stats.size)}; the limit is ${formatBytes(maxBytes)}`;
      throw new RalphError("too_large", `The ${what} ${path} is ${sizes}. Shorten or split it.`);
    }
    const text = decodeText(readFileSync(path));
    if (text.includes("\0"))
      throw new RalphError("invalid_options", `The ${what} ${path} is not text. Save it as UTF-8.`);
    return text;
  } catch (error) {
    if (error instanceof RalphError) throw error;
    if (isMissing(error)) throw new RalphError("not_found", `The ${what} ${path} does not exist. Check the path.`);
    throw new RalphError("invalid_options", `Cannot read the ${what} ${path}: ${messageOf(error)}`, { cause: error });
  }
}

export function isMissing(error: unknown): boolean {
  return codeOf(error) === "ENOENT" || codeOf(error) === "ENOTDIR";
}

/** Runs a read, and gives null when its file or folder does not exist. */
export function unlessMissing<T>(read: () => T): T | null {
  try {
    return whenFree(read);
  } catch (error) {
    if (isMissing(error)) return null;
    throw error;
  }
}

/** What ralph keeps in a project's `.msw` folder. Anything else there is somebody else's. */
export const OWN_ENTRIES = ["ralph-state.json*", "loops", "escalations", "ralph"] as const;

export const mswDir = (root: string): string => join(root, ".msw");
export const pluginStatePath = (root: string): string => join(mswDir(root), "ralph-state.json");
export const loopsDir = (root: string): string => join(mswDir(root), "loops");
export const escalationsDir = (root: string): string => join(mswDir(root), "escalations");
/** For what belongs to no single loop, such as plan progress and reports. */
export const projectDataDir = (root: string): string => join(mswDir(root), "ralph");
export const userDir = (): string => join(homedir(), ".ralph");

/** Relative to `root`, with forward slashes on every system. */
export function relativePath(root: string, path: string): string {
  return relative(root, path).split(sep).join("/");
}
