const RUNNER =
  /\b(?:vitest|jest|mocha|ava|pytest|unittest|rspec|tsc|(?:react-scripts|playwright|cargo|go) test)\b| --test\b/;
/** They change how a run is scheduled or reported, but neither what runs nor what fails it. */
const HARMLESS =
  / (?:(?<=\bvitest )run|(?<=(?:pytest|unittest|go test) )-(?:vv?|q)|-race|-cover|-count=1|--(?:run|ci|no-watch|watch(?:All)?[= ]false|verbose|silent|(?:no-)?colors?|pretty|coverage|cov|experimental-test-coverage|runInBand|detectOpenHandles|no-fail-fast|continue-on-collection-errors|(?:(?:test-)?reporter|maxWorkers|tb)[= ][\w%]+))(?= |$)/g;
const WATCHES = / (?:(?<=\bvitest )(?:watch|dev)|--watch(?:All)?)(?= (?!false)|$)/g;

/** Two versions of a runner's command line, less a watch mode that it lost and harmless options that it gained. */
export function withoutHarmlessChanges(before: string, after: string): [before: string, after: string] {
  if (!RUNNER.test(before)) return [before, after];
  const had = new Set(before.match(HARMLESS));
  const was = before.replace(WATCHES, "");
  return [was, after.replace(WATCHES, "").replace(HARMLESS, (option) => (had.has(option) ? option : ""))];
}
