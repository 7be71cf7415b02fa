import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { runProcess } from "../../../system/run-process";
import type { Task } from "../../plan";
import { readIfPresent } from "./files";
import { findGsd } from "./install";
import { positionFields, readPosition, type Target } from "./position";

const TIMEOUT_MS = 30_000;

/**
 * STATE.md's lines after GSD's own tool has advanced the plan by one; unchanged when it is missing or fails.
 * The tool also rewrites line ends, blank lines and front matter, and adds a file. So it runs on a copy, and only the
 * position is taken from its result.
 */
export async function advanceWithGsd(request: {
  root: string;
  lines: string[];
  target: Target;
  plans: Task[];
}): Promise<string[]> {
  const { root, lines, target, plans } = request;
  const gsd = findGsd(root);
  const tool = gsd && join(gsd, "bin", "gsd-tools.cjs");
  if (!tool || !existsSync(tool)) return lines;
  const copy = mkdtempSync(join(tmpdir(), "ralph-gsd-"));
  try {
    const phase = join(copy, ".planning", "phases", `${target.phase}-phase`);
    const state = join(copy, ".planning", "STATE.md");
    mkdirSync(phase, { recursive: true });
    writeFileSync(state, lines.join("\n"));
    for (const plan of plans) {
      const files = [plan.gsd?.planFile, plan.state === "done" && plan.gsd?.summaryFiles[0]];
      for (const file of files) if (file) writeFileSync(join(phase, basename(file)), "");
    }
    const { GSD_WORKSTREAM: _workstream, GSD_PROJECT: _project, ...env } = process.env;
    // Before GSD Core, the tool had no `query`.
    const command = basename(gsd) === "gsd-core" ? ["query", "state.advance-plan"] : ["state", "advance-plan"];
    const outcome = await runProcess({
      program: process.execPath,
      args: [tool, ...command],
      cwd: copy,
      env,
      timeoutMs: TIMEOUT_MS,
    });
    const result = readIfPresent(state) ?? "";
    const overshot = (readPosition(result)?.plan ?? 0) > target.plan;
    return outcome.kind === "exited" && outcome.exitCode === 0 && !overshot ? takePosition(lines, result) : lines;
  } finally {
    rmSync(copy, { recursive: true, force: true });
  }
}

function takePosition(lines: string[], result: string): string[] {
  const values = new Map(positionFields(result.split("\n")).map(({ name, value }) => [name, value]));
  const taken = [...lines];
  for (const { index, name, label } of positionFields(lines)) {
    const value = /(?:plan|status)$/.test(name) ? values.get(name) : undefined;
    if (value !== undefined) taken[index] = label + value;
  }
  return taken;
}
