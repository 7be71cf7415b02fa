import type { EndReason } from "../types/ending";

export const EXIT_CODES = { done: 0, error: 1, usage: 2, unfinished: 3, cancelled: 130 } as const;

export type ExitKind = Exclude<keyof typeof EXIT_CODES, "usage">;

export const EXIT_KIND: Record<EndReason, ExitKind> = {
  complete: "done",
  cancelled: "cancelled",
  max_iterations: "unfinished",
  timeout: "unfinished",
  max_tokens: "unfinished",
  max_cost: "unfinished",
  stalled: "unfinished",
  repeated_errors: "unfinished",
  blocked: "unfinished",
  permission_denied: "unfinished",
  agent_unavailable: "error",
  agent_crashed: "error",
  error: "error",
};
