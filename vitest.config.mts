import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

// A test file belongs to the first of these that names it. See "Working on it" in docs/architecture.md.
const E2E = ["tests/e2e/**/*.test.ts"];
const STRESS = ["tests/**/*.stress.test.ts"];
const PROCESS = [
  "tests/**/*.process.test.ts",
  "tests/{branch,cli,faults,git,hooks,library,views}/**/*.test.ts",
  "tests/{drivers,released}*.test.ts",
  // These test how ralph starts and ends other programs.
  "tests/{agents/session,checks/run,guidance/clients,guidance/seek,system/processes,execution/iteration-tracker}.test.ts",
];
const UNIT = ["tests/**/*.test.ts"];

/** The time-out only catches a hang. It is generous, as tests start real processes on slow machines. */
function project(name: string, include: string[], taken: string[], testTimeout: number) {
  const exclude = [...taken, "tests/fixtures/**", "**/node_modules/**"];
  const setupFiles = ["tests/support/isolate.ts"];
  return {
    test: {
      name,
      include,
      exclude,
      setupFiles,
      isolate: false,
      // Optimising the guard's parser, or any code but the hottest, costs more than it saves.
      execArgv: ["--liftoff-only", "--interrupt-budget=2000000"],
      // The projects then share what they have compiled of the source.
      experimental: { fsModuleCache: true },
      maxConcurrency: 3,
      testTimeout,
      hookTimeout: 600_000,
    },
  };
}

/** A long file that is started late runs on alone, with a core idle. */
class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ project }: TestSpecification): number => ["e2e", "stress", "process", "unit"].indexOf(project.name);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    globalSetup: ["tests/support/build.ts"],
    // More than a small machine has cores, as many tests wait.
    maxWorkers: 4,
    sequence: { sequencer: LongestFirst },
    projects: [
      project("unit", UNIT, [...E2E, ...STRESS, ...PROCESS], 120_000),
      project("process", PROCESS, [...E2E, ...STRESS], 120_000),
      project("stress", STRESS, E2E, 900_000),
      project("e2e", E2E, [], 300_000),
    ],
  },
});
