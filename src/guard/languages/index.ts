import type { Language } from "../syntax";
import { c } from "./c";
import { go } from "./go";
import { java } from "./java";
import { javascript } from "./javascript";
import { python } from "./python";
import { ruby } from "./ruby";
import { rust } from "./rust";
import { shell } from "./shell";

const LANGUAGES: Language[] = [javascript, python, go, rust, java, ruby, c, shell];

export function languageOf(path: string): Language | undefined {
  return LANGUAGES.find(({ files }) => files.test(path));
}
