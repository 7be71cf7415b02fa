import { sep } from "node:path";

/**
 * A path as git gave it, one character for each byte. A file's name need not be valid UTF-8, so names that go back
 * to git or to the disk stay in this form.
 */
export type RawPath = string;

/** The fields of `-z` output. */
export function splitFields(output: Buffer): RawPath[] {
  return output.toString("latin1").split("\0").slice(0, -1);
}

export function joinFields(fields: RawPath[]): Buffer {
  return Buffer.from(`${fields.join("\0")}\0`, "latin1");
}

export function readable(raw: RawPath): string {
  return Buffer.from(raw, "latin1").toString();
}

export function onDisk(root: string, path: RawPath): Buffer {
  return Buffer.concat([Buffer.from(root + sep), Buffer.from(path, "latin1")]);
}

/** "a" and "a/b" for "a/b/c". */
export function parentsOf(path: string): string[] {
  return [...path.matchAll(/\//g)].map((slash) => path.slice(0, slash.index));
}
