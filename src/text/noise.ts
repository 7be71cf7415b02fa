import { collapseWhitespace } from "./text";

/** What differs between two runs that fail in the same way. Other numbers stay: a new value is a new error. */
const NOISE: readonly (readonly [RegExp, string])[] = [
  [/(?:\/private)?\/var\/folders\/[^\s'"`:)]+|(?:\/private|\/var)?\/tmp\/[^\s'"`:)]+/g, "<temp>"],
  [/[\\/]Temp[\\/][^\s'"`:)]+/g, "<temp>"],
  [/\b\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?|\b\d\d:\d\d:\d\d(?:[.,]\d+)?/g, "<time>"],
  [/\b1\d{9}(?:\d{3}|\.\d+)?\b/g, "<time>"],
  [/\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b/gi, "<id>"],
  [/\b0x[\da-f]{5,}|@[\da-f]{6,8}\b|-[\da-f]{16}\b/gi, "<address>"],
  [/\b(?:\d{1,9}m)?\d{1,12}(?:\.\d{1,20})? ?(?:[nµμum]?s|secs?|(?:milli)?seconds?)\b/g, "<duration>"],
  [/(localhost|127\.0\.0\.1|0\.0\.0\.0|::1?\]?):\d+/g, "$1"],
  [/(\.[a-z]{1,6})(?:(?::\d+){1,2}|\(\d+(?:,\d+)?\))/gi, "$1"],
  [/\b(lines?|column|col|pid|process|goroutine|port|seed)[ :=]{1,2}\d+/gi, "$1"],
  [/\(\d+:\d+\)|==\d+==/g, ""],
];

export function withoutNoise(text: string): string {
  return collapseWhitespace(NOISE.reduce((rest, [pattern, mark]) => rest.replace(pattern, mark), text));
}
