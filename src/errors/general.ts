import { type Finding, type Format, messageOf, type Place, placeOf } from "./finding";
import type { Log } from "./log";
import { JAVA_FRAME, JS_FRAME, javaDetails, javaPlace, jsFrames } from "./stacks";

/** What wrappers add about a failure that the program under them has already described. */
const WRAPPER =
  /^(?:npm (?:error|ERR!|warn|notice)|g?make(?:\[\d+\])?: |> |\$ |\s*ELIFECYCLE|\s*ERR_PNPM_RECURSIVE|error Command failed|info Visit|ninja: build stopped|exit status \d|Node\.js v\d)/;
const FAILURE =
  /(?<![\w./-])(?:errors?|fatal|fail|failed|failure|panic|exception|cannot|can't|could not|unable to|not found|no such|denied|refused|invalid|missing|timed out|segmentation fault|aborted)(?![\w/-]|\.\w)|[a-z](?:Error|Exception)\b|^\s*[✗✘✖×❌]/i;
const LABELLED = /(?:^|[\s[])(?:[Ee]rror|[Ff]atal)[:\]]|\b(?:ERROR|FATAL|FAIL|FAILED)\b|^\s*[✗✘✖×❌]/;
const HARMLESS =
  /^\W*(?:warn(?:ing)?|info|debug|note|ok|pass(?:ed)?)\b|: (?:warning|note):|^\s*[✓✔]|\b(?:0|no) (?:errors?|fail)/i;
const TALLY = /\b\d+ (?:\w+ )?(?:errors?|failed|failures?|problems?)\b/i;
const LOCATED =
  /^\s*(?<file>(?:[A-Za-z]:)?[^\s:][^:]{0,250}):(?: line )?(?<line>\d+)(?::(?<column>\d+))?:? +(?<text>\S.*)/;
const POSITION = /(?<=\.[A-Za-z]\w{0,9})(?::|\(|["']?[,:]? \(?(?:at |on )?line )(?<line>\d+)/;
const MOST_GUESSES = 20;
const CLOSING_LINES = 8;

function placeWithin(text: string): Place | undefined {
  const position = POSITION.exec(text);
  if (!position) return undefined;
  const file = text
    .slice(0, position.index)
    .split(/[\s"'(<[=]/)
    .at(-1);
  return file?.includes("//") ? undefined : placeOf({ ...position.groups, file });
}

/** An exception that a program caught and printed before it gave up. */
function printedStacks(log: Log): Finding[] {
  return Array.from(log.find(/^(?:\S.{0,200})?(?:Error|Exception)\b/)).flatMap(({ at, text }) => {
    const isFrame = (line: string): boolean => JS_FRAME.test(line) || JAVA_FRAME.test(line);
    if (!isFrame(log.line(at + 1))) return [];
    const body = log.takeBody(at, (line) => !isFrame(line));
    return {
      at,
      message: messageOf(undefined, javaDetails([text])),
      ...(javaPlace(body) ?? log.ownPlace(jsFrames(body))),
    };
  });
}

function locatedLines(log: Log): Finding[] {
  return Array.from(log.find(LOCATED))
    .filter(
      ({ text, groups }) =>
        /^\S+$|\//.test(groups.file ?? "") &&
        /[./][A-Za-z]|file$/.test(groups.file ?? "") &&
        !/\s\S+\s|^at |\/\/|\[/.test(groups.file ?? "") &&
        !WRAPPER.test(text) &&
        !HARMLESS.test(text),
    )
    .map(({ at, groups }) => ({ at, message: groups.text ?? "", ...placeOf(groups) }));
}

function linesThatSay(pattern: RegExp): Format {
  return (log) => {
    const lines = [...log.find(pattern)].filter(({ text }) => !WRAPPER.test(text) && !HARMLESS.test(text));
    const specific = lines.filter(({ text }) => !TALLY.test(text));
    return specific.slice(-MOST_GUESSES).map(({ at, text }) => {
      const details = log.takeBody(at, (line) => !/^\s+\S/.test(line) || pattern.test(line));
      return {
        at,
        message: [text, ...details.slice(0, CLOSING_LINES)].join("\n"),
        ...placeWithin([text, ...details.slice(0, 2)].join(" ")),
      };
    });
  };
}

function closingLines(log: Log): Finding[] {
  const printed = log.original.filter((line) => line !== "");
  const own = printed.filter(
    (line) => !WRAPPER.test(line) || /^npm (?:error|ERR!) (?!A complete log)|: \*\*\* /.test(line),
  );
  const lines = (own.length > 0 ? own : printed).slice(-CLOSING_LINES);
  return lines.length > 0 ? [{ at: 0, message: lines.map((line) => line.slice(0, 200)).join("\n") }] : [];
}

/** For a failed run that no format explains: the first of these that finds anything gives the errors. */
export const GENERAL_READINGS: readonly (Format | "warnings")[] = [
  printedStacks,
  locatedLines,
  linesThatSay(LABELLED),
  "warnings",
  linesThatSay(FAILURE),
  closingLines,
];
