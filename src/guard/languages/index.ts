import { loadGrammars } from "../parser";
import { c } from "./c";
import { go } from "./go";
import { java } from "./java";
import { javascript } from "./javascript";
import type { Language } from "./language";
import { python } from "./python";
import { ruby } from "./ruby";
import { rust } from "./rust";
import { shell } from "./shell";

const LANGUAGES: Language[] = [javascript, python, go, rust, java, ruby, c, shell];

/** Loads what `readSource` needs for these files, and no more. */
export function loadLanguages(files: { path: string }[], choose: typeof languageOf): Promise<void> {
  return loadGrammars(files.flatMap(({ path }) => choose(path)?.syntax.grammarOf(path) ?? []));
}

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(({ files }) => files.test(path));
}
