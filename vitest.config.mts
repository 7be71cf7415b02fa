import { defineConfig } from "vitest/config";

// Time-outs only catch hangs. They are generous because tests start real processes on slow machines.
// For the same reason a test may try twice. Vitest marks one that did with "retry x1": treat that as a bug.
const shared = { setupFiles: ["tests/support/isolate.ts"], hookTimeout: 600_000, retry: 1 };

export default defineConfig({
  test: {
    projects: [
      {
        test: {
          ...shared,
          name: "unit",
          include: ["tests/**/*.test.ts"],
          exclude: ["tests/e2e/**", "tests/fixtures/**"],
          testTimeout: 120_000,
        },
      },
      {
        test: {
          ...shared,
          name: "e2e",
          include: ["tests/e2e/**/*.test.ts"],
          exclude: ["**/node_modules/**"],
          testTimeout: 300_000,
        },
      },
    ],
  },
});
