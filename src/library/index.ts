export { RalphError, type RalphErrorCode } from "../types/ralph-error";
export { createIterationCommitHandler, IterationCommitHandler } from "./commit-handler";
export { createGitDiffContextBuilder, GitDiffContextBuilder } from "./diff-builder";
export { createErrorContextAggregator, ErrorContextAggregator } from "./errors";
export { createEscalationHandler, EscalationHandler } from "./escalation-handler";
export { createFullRalphStyleIterator, createRalphStyleIterator, RalphStyleIterator } from "./iterator";
export * from "./types";
