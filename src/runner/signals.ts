import type { Verdict } from "../core/budgets";
import { EXIT_CODES } from "./exit-codes";

const CAUSES = {
  SIGINT: "Cancelled with Ctrl+C.",
  SIGTERM: "Cancelled by SIGTERM.",
  SIGHUP: "Cancelled, as its terminal was closed.",
} as const;

/** Longer than ending an agent takes. Wrappers such as npm pass a signal on, so it often comes twice at once. */
const PATIENCE_MS = 5000;

/** Turns the signals that would kill this process into a cancel. Returns the way to undo that. */
export function cancelOnSignals(cancel: (verdict: Verdict) => void): () => void {
  let firstAt: number | undefined;
  const hasTerminal = process.stdout.isTTY || process.stderr.isTTY;
  const handle = (signal: keyof typeof CAUSES): void => {
    // Node undoes what `nohup` arranges, so that is done again here.
    if (signal === "SIGHUP" && !hasTerminal) return;
    firstAt ??= Date.now();
    if (signal === "SIGINT" && Date.now() - firstAt > PATIENCE_MS) process.exit(EXIT_CODES.cancelled);
    cancel({ reason: "cancelled", detail: CAUSES[signal] });
  };
  for (const signal of Object.keys(CAUSES)) process.on(signal, handle);
  return () => {
    for (const signal of Object.keys(CAUSES)) process.off(signal, handle);
  };
}
