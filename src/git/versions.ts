import { decodeText } from "../system/files";
import type { FileVersions } from "../types/checks";
import { git } from "./client";
import { entriesBetween, isSubmodule } from "./entries";
import { readable } from "./names";
import type { Site } from "./site";

const TEXT_FILE_BYTES = 2 * 1024 * 1024;

const isAbsent = (blob: string): boolean => /^0+$/.test(blob);

/** Both sides of each wanted file that changed. A file with a binary or very large side is skipped. */
export async function readVersions(
  site: Site,
  { from, to, wanted }: { from: string; to: string; wanted: (path: string) => boolean },
): Promise<FileVersions[]> {
  const changed = await entriesBetween(site, from, to);
  const entries = changed.filter((entry) => !isSubmodule(entry) && wanted(readable(entry.path)));
  const blobs = new Set(entries.flatMap(({ oldBlob, blob }) => [oldBlob, blob]).filter((blob) => !isAbsent(blob)));
  const texts = await readTexts(site, await smallBlobs(site, [...blobs]));
  return entries.flatMap(({ path, oldBlob, blob }) => {
    const [before, after] = [oldBlob, blob].map((id) => (isAbsent(id) ? null : texts.get(id)));
    return before === undefined || after === undefined ? [] : [{ path: readable(path), before, after }];
  });
}

async function smallBlobs(site: Site, blobs: string[]): Promise<string[]> {
  const sizes = (await catFile(site, "--batch-check=%(objectsize)", blobs)).toString().split("\n");
  return blobs.filter((_, at) => Number(sizes[at]) <= TEXT_FILE_BYTES);
}

async function readTexts(site: Site, blobs: string[]): Promise<Map<string, string>> {
  const output = await catFile(site, "--batch=%(objectsize)", blobs);
  const texts = new Map<string, string>();
  let at = 0;
  for (const blob of blobs) {
    const start = output.indexOf("\n", at) + 1;
    const end = start + Number(output.toString("latin1", at, start));
    const text = decodeText(output.subarray(start, end));
    if (!text.includes("\0")) texts.set(blob, text);
    at = end + 1;
  }
  return texts;
}

async function catFile(site: Site, format: string, blobs: string[]): Promise<Buffer> {
  if (blobs.length === 0) return Buffer.alloc(0);
  return git({ cwd: site.root, args: ["cat-file", format], input: `${blobs.join("\n")}\n` });
}
