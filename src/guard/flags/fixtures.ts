import { parse } from "jsonc-parser";
import { orNull } from "../../checks/scripts";
import type { Flag } from "../../types/flags";
import { type Change, firstChangedLine, newItems } from "./change";

/** Where a new line is a new expectation, and not a new case. */
const HOLDS_OUTPUT = /expect|golden|snap|approved|verified|baseline|\.(?:out|stdout|stderr)$|output/i;
const SNAPSHOT_TITLE = /^(?:exports\[.*\] = |# name: .*|\/\/ .*Snapshot v\d.*|# serializer version.*)/m;

/** Snapshots and other data of tests that lost or changed something. New files and new entries are new tests. */
export function changedFixtures({ files }: Change): Flag[] {
  return files.flatMap((file): Flag[] => {
    const { path, before, after, role } = file;
    if (role !== "data" || before === null) return [];
    if (after !== null && newItems(partsOf(path, after), partsOf(path, before), String).length === 0) return [];
    const message = `${path}, which tests read or compare with, ${after === null ? "was deleted" : "changed"}.`;
    return [{ kind: "fixture", file: path, line: firstChangedLine(file), message }];
  });
}

/** The pieces that must each stay as they are: snapshots, the items of a JSON file, the whole of an output, or lines. */
function partsOf(path: string, saved: string): string[] {
  const text = saved
    .replace(/^\ufeff/, "")
    .replaceAll("\r\n", "\n")
    .trim();
  if (SNAPSHOT_TITLE.test(text))
    return text
      .split(SNAPSHOT_TITLE)
      .map((part) => part.trim())
      .filter(Boolean);
  const data: unknown = path.endsWith(".json") ? orNull(() => parse(text)) : null;
  if (typeof data === "object" && data !== null)
    return HOLDS_OUTPUT.test(path) ? [JSON.stringify(data)] : itemsOf(data);
  return HOLDS_OUTPUT.test(path)
    ? [text]
    : text
        .split("\n")
        .map((line) => line.trim().replace(/,$/, ""))
        .filter(Boolean);
}

function itemsOf(data: object): string[] {
  if (Array.isArray(data)) return data.map((item) => JSON.stringify(item));
  return Object.entries(data).flatMap(([key, value]) =>
    (Array.isArray(value) && typeof value[0] === "object" ? value : [value]).map((item) => JSON.stringify([key, item])),
  );
}
