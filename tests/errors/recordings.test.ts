import { describe, expect, it } from "vitest";
import { extractErrors } from "../../src/errors";
import { CWD, RECORDINGS, recording } from "./corpus";

const read = ({ output, exitCode }: { output: string; exitCode: number }, cwd = CWD) =>
  extractErrors(output, { exitCode, cwd });
const fingerprints = (errors: { fingerprint: string }[]) => errors.map(({ fingerprint }) => fingerprint).sort();

describe.each(RECORDINGS.filter(({ exitCode }) => exitCode !== 0))("$name", (run) => {
  it("gives each labelled error once, at its place", () => {
    const left = read(run);
    expect(new Set(fingerprints(left)).size).toBe(run.errors.length);
    for (const { file, line, mustContain } of run.errors) {
      expect(left).toContainEqual(
        expect.objectContaining({ file, line, message: expect.stringContaining(mustContain) }),
      );
      left.splice(
        left.findIndex((e) => e.file === file && e.line === line && e.message.includes(mustContain)),
        1,
      );
    }
    expect(left).toEqual([]);
  });

  it("reads the same with CRLF, and from another copy of the project", () => {
    expect(read({ ...run, output: run.output.replaceAll("\n", "\r\n") })).toEqual(read(run));
    expect(read({ ...run, output: run.output.replaceAll(CWD, "/srv/copy/app") }, "/srv/copy/app")).toEqual(read(run));
  });
});

it.each(RECORDINGS.filter(({ sameAs }) => sameAs))("$name keeps the fingerprints of the first run", (run) => {
  expect(fingerprints(read(run))).toEqual(fingerprints(read(recording(run.sameAs ?? ""))));
});

it.each(RECORDINGS.filter(({ exitCode }) => exitCode === 0))("$name gives none, even with no exit code", (run) => {
  expect(read(run)).toEqual([]);
  expect(extractErrors(run.output, { cwd: CWD })).toEqual([]);
});
