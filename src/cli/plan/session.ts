import type { AskAboutFailure } from "../../plans/run/context";
import { type ReadyPlan, readyToResume } from "../../plans/run/start";
import { type LoggedEvent, stamped } from "../../runner/events";
import type { Resumption } from "../../runner/run";
import type { RalphState } from "../../types/state";
import type { Display } from "../display";
import type { LaunchFlags } from "../launch";
import { logTo } from "./log";
import { askAboutFailure } from "./question";

export interface Screen extends LaunchFlags {
  display: Display;
}

export function resumePlan(resumption: Resumption, screen: Screen): Promise<RalphState> {
  return attend(readyToResume(resumption), screen);
}

/** Runs a plan for the user: its events go to the screen and the log, and its questions to the terminal. */
export function attend(plan: ReadyPlan, { display, json }: Screen): Promise<RalphState> {
  /** What other tasks do while a question is on the screen. */
  let heldBack: LoggedEvent[] | null = null;
  const show = (event: LoggedEvent): void => (heldBack ? void heldBack.push(event) : display.show(event));
  const log = logTo(plan.logPath, (text) => show(stamped({ type: "warning", text })));
  const ask: AskAboutFailure = async (question) => {
    display.close();
    const events: LoggedEvent[] = [];
    heldBack = events;
    try {
      return await askAboutFailure(question);
    } finally {
      heldBack = null;
      for (const event of events) show(event);
    }
  };
  const canAsk = process.stdin.isTTY && process.stdout.isTTY && !json;
  return plan.run({
    ask: canAsk ? ask : null,
    onEvent: (event) => {
      show(event);
      log(event);
    },
  });
}
