import { isUtf8 } from "node:buffer";
import { readFileSync, realpathSync } from "node:fs";
import { decodeText, writeAtomic } from "../../system/files";

/** Edits a user's file as `withLines` does, and says whether anything changed. */
export async function editLines(
  path: string,
  edit: (lines: string[]) => Promise<string[]> | string[],
): Promise<boolean> {
  const bytes = readFileSync(path);
  const edited = withLines(bytes, await edit(decodeText(bytes).split("\n")));
  if (edited.equals(bytes)) return false;
  const savedMeanwhile = !readFileSync(path).equals(bytes);
  if (savedMeanwhile) return editLines(path, edit);
  writeAtomic(realpathSync(path), edited);
  return true;
}

/** Replaces the lines that differ. Every other byte stays, so the encoding, byte order mark and line ends do too. */
export function withLines(bytes: Buffer, edited: string[]): Buffer {
  const lines = decodeText(bytes).split("\n");
  const codec = codecOf(bytes);
  // Lines at the even places, and their ends between them.
  const pieces = codec.read(bytes).split(/(\r\n|\r|\n)/);
  for (const [index, line] of edited.entries()) {
    const mark = pieces[index * 2]?.startsWith("\ufeff") ? "\ufeff" : "";
    if (line !== lines[index]) pieces[index * 2] = mark + codec.spell(line);
  }
  return codec.write(pieces.join(""));
}

interface Codec {
  /** `write` undoes it exactly. */
  read(bytes: Buffer): string;
  write(text: string): Buffer;
  /** New text, as `read` would have given it. */
  spell(text: string): string;
}

function codecOf(bytes: Buffer): Codec {
  const [first, second] = bytes;
  const plain = (encoding: BufferEncoding): Codec => ({
    read: (raw) => raw.toString(encoding),
    write: (text) => Buffer.from(text, encoding),
    spell: (text) => text,
  });
  if ((first === 0xff && second === 0xfe) || second === 0) return plain("utf16le");
  if ((first === 0xfe && second === 0xff) || first === 0) {
    return {
      ...plain("utf16le"),
      read: (raw) => Buffer.from(raw).swap16().toString("utf16le"),
      write: (text) => Buffer.from(text, "utf16le").swap16(),
    };
  }
  return isUtf8(bytes) ? plain("utf8") : { ...plain("latin1"), spell: toWindows1252 };
}

function toWindows1252(text: string): string {
  const upperHalf = decodeText(Uint8Array.from({ length: 0x80 }, (_, index) => 0x80 + index));
  return text.replace(/\P{ASCII}/gu, (character) => {
    const index = upperHalf.indexOf(character);
    return index < 0 ? "?" : String.fromCharCode(0x80 + index);
  });
}
