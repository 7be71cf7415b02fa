/** Left out of your options, `escalateAfter` follows the `maxIterations` that you give. */
export const DEFAULT_ITERATION_OPTIONS: Readonly<{
  maxIterations: number;
  commitEachIteration: boolean;
  includeGitDiff: boolean;
  includePreviousErrors: boolean;
  escalateAfter: number;
  timeoutMinutes: number;
}> = Object.freeze({
  maxIterations: 20,
  commitEachIteration: true,
  includeGitDiff: true,
  includePreviousErrors: true,
  escalateAfter: 20,
  timeoutMinutes: 60,
});
