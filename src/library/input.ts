import { statSync } from "node:fs";
import { resolve } from "node:path";
import * as z from "zod/mini";
import { unlessMissing } from "../system/files";
import { validate } from "../system/stored";
import { RalphError } from "../types/ralph-error";

// Callers may be plain JavaScript, so what they pass is checked at run time too.

export const countFromOne = z.int().check(z.gte(1));
export const countFromZero = z.int().check(z.gte(0));
export const someText = z.string().check(z.minLength(1, "expected some text"));
export const aFunction = z.custom<unknown>((value) => typeof value === "function", "expected a function");

/** `what` names the argument in the error. */
export function checked<T>(what: string, schema: z.ZodMiniType<T>, value: unknown): T {
  const result = validate(schema, value);
  if ("problem" in result) throw new RalphError("invalid_options", `Bad ${what}: ${result.problem}.`);
  return result.value;
}

/** Absolute, so that a later `process.chdir` changes nothing. */
export function projectRoot(projectPath: string): string {
  return resolve(checked("projectPath", someText, projectPath));
}

export function assertProjectExists(root: string): void {
  if (unlessMissing(() => statSync(root))?.isDirectory()) return;
  throw new RalphError("not_a_repository", `There is no folder ${root}. Give the path of a git repository.`);
}
