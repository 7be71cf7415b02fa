import { AsyncLocalStorage } from "node:async_hooks";
import { onTestFinished, type TestContext } from "vitest";

/** Set around each test by isolate.ts. */
export const currentTest = new AsyncLocalStorage<TestContext>();

/** Vitest's own `onTestFinished` takes the test that started last, which in a concurrent suite is another one. */
export const atTestEnd: typeof onTestFinished = (...args) => {
  const context = currentTest.getStore();
  (context?.task.concurrent ? context.onTestFinished : onTestFinished)(...args);
};
