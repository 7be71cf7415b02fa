import { setTimeout as sleep } from "node:timers/promises";
import { RalphError } from "../core/failure";
import { conditionOf, type FoundLoop, findLoop } from "../execution/catalog";
import { openFullScreen } from "./full-screen";
import { overviewOf } from "./overview";
import { statusText } from "./status";
import { painter, stdoutScreen } from "./terminal";

const REFRESH_MS = 500;

/** Shows a loop until it stops or the user leaves. It only reads, so leaving never touches the loop. */
export async function watch(found: FoundLoop): Promise<void> {
  const isLive = process.stdout.isTTY && process.env.TERM !== "dumb";
  const last = await (isLive ? watchOnScreen(found) : watchAsLog(found));
  if (last) print(last);
}

function print(found: FoundLoop): void {
  process.stdout.write(`${statusText(found, stdoutScreen())}\n`);
}

/** Gives the loop as it stopped, or null when the user left first. */
async function watchOnScreen(first: FoundLoop): Promise<FoundLoop | null> {
  if (isOver(first)) return first;
  const screen = openFullScreen();
  try {
    for (let found = first; !screen.quit.aborted; found = reloaded(found)) {
      if (isOver(found)) return found;
      const look = stdoutScreen();
      const footer = painter(look.colour ?? false)("quiet", "Press q to leave. The loop is not affected.");
      screen.draw([...statusText(found, look).split("\n"), ""], footer);
      await sleep(REFRESH_MS, null, { signal: screen.quit }).catch(() => null);
    }
    return null;
  } finally {
    screen.close();
  }
}

/** A loop in Claude Code often goes on after an interruption. Any other has lost its process. */
function isOver({ state }: FoundLoop): boolean {
  const { kind } = conditionOf(state);
  return kind === "ended" || (kind === "interrupted" && state.driver !== "plugin");
}

/** For a pipe or a file: the status again each time that something has happened. */
async function watchAsLog(first: FoundLoop): Promise<FoundLoop> {
  let printed = "";
  for (let found = first; ; found = reloaded(found)) {
    const { condition, iterations, tasks } = overviewOf(found);
    if (condition.kind === "ended" || condition.kind === "interrupted") return found;
    const news = JSON.stringify([condition.kind, iterations, tasks.map(({ status }) => status)]);
    if (news !== printed) {
      print(found);
      process.stdout.write("\n");
      printed = news;
    }
    await sleep(REFRESH_MS);
  }
}

function reloaded({ store, state: { id, name } }: FoundLoop): FoundLoop {
  const state = store.load();
  if (!state) throw new RalphError("not_found", `${store.statePath} is gone, so "${name}" cannot be watched.`);
  // A loop that another has replaced is kept under its id.
  return state.id === id ? { store, state } : findLoop(store.root, id);
}
