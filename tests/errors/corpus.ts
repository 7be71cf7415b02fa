import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const CWD = "/home/dev/app";
const FOLDER = join(__dirname, "../fixtures/errors");

interface Labels {
  exitCode: number;
  errors: { file: string | null; line: number | null; mustContain: string }[];
  sameAs?: string;
}

export function recording(name: string) {
  const read = (file: string) => readFileSync(join(FOLDER, name, file), "utf8");
  return { name, output: read("output.txt"), ...(JSON.parse(read("expected.json")) as Labels) };
}

export const RECORDINGS = readdirSync(FOLDER, { withFileTypes: true })
  .filter((entry) => entry.isDirectory())
  .map(({ name }) => recording(name));
