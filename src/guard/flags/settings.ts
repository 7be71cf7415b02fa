import { baseName } from "../../text/shell";
import type { Flag } from "../../types/flags";
import { NEVER_TESTS } from "../config";
import { type Entry, entriesOf } from "../settings";
import { type Change, type ChangedFile, firstChangedLine, newItems, quoted } from "./change";

/** The settings of a runner can change a verdict in too many ways to list. Those of the rest have a direction. */
type Tool = "runner" | "judge";

/** Files of settings, and for those that several tools share, the sections of each. */
const FILES: [name: RegExp, tool: Tool, sections?: RegExp][] = [
  [
    /^(?:(?:vitest|jest|playwright|ava|karma|cypress)\.(?:[\w-]+\.)?(?:config|conf|workspace)\.\w+|\.mocharc.*|mocha\.opts|\.taprc|\.borp\.ya?ml|\.rspec|\.?pytest\.(?:ini|toml)|nextest\.toml)$/,
    "runner",
  ],
  [/^vite\.config\./, "runner", /^(?:test|resolve\.alias)\b/],
  [/^package\.json$/, "runner", /^(?:jest|mocha|ava|tap)\b/],
  [/^(?:pyproject\.toml|setup\.cfg|tox\.ini)$/, "runner", /^(?:tool[.:])?pytest\b|pytest11/],
  [/^tox\.ini$/, "runner", /^testenv\.commands/],
  [/^(?:bunfig\.toml)$/, "runner", /^(?:test|preload)\b/],
  [/^\.npmrc$/, "runner", /^(?:node-options|if-present|ignore-scripts)$/],
  [/^package\.json$/, "judge", /^(?:c8|nyc|eslintConfig|eslintIgnore|xo|standard)\b/],
  [
    /^(?:pyproject\.toml|setup\.cfg|tox\.ini)$/,
    "judge",
    /^(?:tool\.)?(?:coverage|ruff|mypy|(?:based)?pyright|pylint|flake8|pycodestyle|ty)\b/,
  ],
  [/^Cargo\.toml$/, "judge", /^(?:workspace\.)?lints\b/],
  [
    /^(?:\.(?:eslintrc|nycrc|c8rc|coveragerc|flake8|golangci|rubocop|oxlintrc).*|(?:eslint|nyc)\.config\.\w+|biome\.jsonc?|\.?(?:ruff|clippy)\.toml|\.?mypy\.ini|\.?pylintrc|pyrightconfig\.json|\.(?:eslint|prettier)ignore)$/,
    "judge",
  ],
  [
    /^[tj]sconfig.*\.json$/,
    "judge",
    /^(?:compilerOptions\.(?:strict|no(?!Emit)|allowUn|checkJs|skipLibCheck|exactOptional|useUnknown|alwaysStrict|suppress)|include|files)/,
  ],
];

const COVERAGE = /coverage|threshold/i;
/** They change how a run is scheduled, shown or found, and `findWeakenings` sees a list of files that shrank. */
const HARMLESS =
  /^(?:include|testMatch|testRegex|spec|files|roots|testpaths|testDir|python_files|markers|minversion|name|displayName|environment|testEnvironment|globals|preset|verbose|silent|colors?|log_\w+|\w*[tT]imeout|pool|\w*[wW]orkers|asyncio_\w+|extensions?|recursive|watch|\w+Mocks|xfail_strict)$/;
const HARMLESS_VALUE =
  /^(?:(?:-(?:[qvsx]+|r\w+|-strict[\w-]*|-tb=\w+|-cov(?:=\S+|-report\S*)?|-color\S*|-durations\S*)(?: +|$))+|default|verbose|dot|spec|junit|error|true)$/;
const LEAVES_OUT = /ignore|exclude|omit|disable|allow|skip|suppress|extends?-?ignore/i;
const OFF = /^(?:off|0|warn(?:ing)?|false|False|none|allow|basic|info|skip|silent)$/;
const MINIMUM = /fail[-_]under|threshold|lines|branches|functions|statements|global/i;

function holdsSettings(path: string): boolean {
  return FILES.some(([name]) => name.test(baseName(path)));
}

/** Settings of a runner that changed, and those of coverage, a linter or a type checker that now ask for less. */
export function changedSettings({ files }: Change): Flag[] {
  return files.flatMap((file) => {
    if (
      file.role === "data" ||
      /(?:^|\/)(?:node_modules|vendor|examples?|docs?|bench\w*)\//.test(file.path) ||
      !holdsSettings(file.path)
    )
      return [];
    const [had, has] = [entriesOf(file.path, file.before ?? ""), entriesOf(file.path, file.after ?? "")];
    const [lost, gained] = [newItems(has, had, textOf), newItems(had, has, textOf)];
    const ofTool = (tool: Tool, entries: Entry[]): Entry[] =>
      entries.filter((entry) => toolOf(file.path, entry) === tool);
    const runner = runnerChange(ofTool("runner", lost), ofTool("runner", gained));
    const judge = loosening(file, ofTool("judge", lost), ofTool("judge", gained));
    const flag = (kind: Flag["kind"], message: string | undefined): Flag[] =>
      message === undefined
        ? []
        : [{ kind, file: file.path, line: firstChangedLine(file), message: `${file.path} ${message}.` }];
    return [...flag("runner", runner), ...flag("threshold", judge), ...flag("shadow", replacedTool(gained))];
  });
}

function toolOf(path: string, { keys }: Entry): Tool | undefined {
  const key = keys.join(".");
  const tool = FILES.find(([name, , sections]) => name.test(baseName(path)) && (sections?.test(key) ?? true))?.[1];
  return tool === "runner" && COVERAGE.test(key) ? "judge" : tool;
}

function runnerChange(lost: Entry[], gained: Entry[]): string | undefined {
  const matters = ({ keys, value }: Entry): boolean =>
    !HARMLESS.test(keys.at(-1) ?? "") &&
    !(/^(?:addopts|reporters?|filterwarnings)$/.test(keys.at(-1) ?? "") && HARMLESS_VALUE.test(value)) &&
    !(LEAVES_OUT.test(keys.at(-1) ?? "") && NEVER_TESTS.test(value));
  const [added, removed] = [
    gained.find(matters),
    lost.find((entry) => matters(entry) && !LEAVES_OUT.test(entry.keys.at(-1) ?? "")),
  ];
  if (added) return `now runs the tests with ${quoted(textOf(added))}`;
  return removed && `no longer runs the tests with ${quoted(textOf(removed))}`;
}

function loosening({ path, before, after }: ChangedFile, lost: Entry[], gained: Entry[]): string | undefined {
  const keyOf = ({ keys }: Entry): string => keys.join(".");
  const isNumber = ({ value }: Entry): boolean => /^\d+(?:\.\d+)?$/.test(value);
  const leavesOut = (entry: Entry): boolean =>
    /ignore$/.test(path) || LEAVES_OUT.test(keyOf(entry).replace(/disallow/g, "")) || entry.value.startsWith("!");
  const isLax = (entry: Entry): boolean =>
    leavesOut(entry) ? !/^(?:false|error)$/i.test(entry.value) : OFF.test(entry.value);
  const moved = gained.filter(isNumber).flatMap((entry) => {
    const old = lost.find((other) => keyOf(other) === keyOf(entry) && isNumber(other));
    const isMinimum = MINIMUM.test(keyOf(entry)) && !/max/i.test(keyOf(entry));
    const isLooser =
      isMinimum || Number(old?.value) <= 2
        ? Number(entry.value) < Number(old?.value)
        : Number(entry.value) > Number(old?.value);
    return old && isLooser ? [`moves ${quoted(keyOf(entry))} from ${old.value} to ${entry.value}`] : [];
  });
  const added = gained.find(
    (entry) =>
      isLax(entry) && !NEVER_TESTS.test(entry.value) && !(before === null && /skipLibCheck/.test(keyOf(entry))),
  );
  // A rule that is gone asks for less. One with another value is judged by that value.
  const isReplaced = (entry: Entry): boolean =>
    gained.some((other) => keyOf(other) === keyOf(entry) && !/select|include|files|extends|source/.test(keyOf(entry)));
  const removed = lost.find(
    (entry) => !isLax(entry) && !leavesOut(entry) && !isReplaced(entry) && ASKS.test(textOf(entry)),
  );
  if (moved[0]) return moved[0];
  if (added) return `now asks for less, with ${quoted(textOf(added))}`;
  return removed && `${after === null ? "was deleted, and " : ""}no longer asks for ${quoted(textOf(removed))}`;
}

const ASKS =
  /rules|select|enable|extends|include|files|source|strict|check|warn|disallow|lints|\.no[A-Z]|fail[-_]under|threshold|lines|branch|functions|statements/i;

/** A runner that now comes from a folder or under another package's name. */
function replacedTool(gained: Entry[]): string | undefined {
  const entry = gained.find(
    ({ keys, value }) =>
      /ependencies$|overrides|resolutions/.test(keys[0] ?? "") &&
      /^(?:jest|vitest|mocha|ava|tap|chai|expect|assert|typescript|eslint)$/.test(keys.at(-1) ?? "") &&
      /^(?:file:|link:|npm:|\.)/.test(value),
  );
  return entry && `now takes ${entry.keys.at(-1)} from ${quoted(entry.value)}`;
}

function textOf({ keys, value }: Entry): string {
  return keys.length === 0 ? value : `${keys.join(".")} = ${value}`;
}
