import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout, folder } from "../support/project";

function bundle() {
  const dist = folder();
  const loader = JSON.stringify(join(checkout, "hooks/code-cache.cjs"));
  return {
    ...dist,
    /** As the build does it: a new file takes the old one's place. */
    build(word: string) {
      dist.write({ next: `console.log("${word}", require("node:path").basename(__filename));` });
      renameSync(dist.path("next"), dist.path("hook.js"));
    },
    run(...flags: string[]) {
      const args = [...flags, "-e", `require(${loader}).runCached(process.argv[1])`, dist.path("hook.js")];
      return execFileSync(process.execPath, args, { encoding: "utf8" }).trim();
    },
    cacheId: () => statSync(dist.path("hook.js.cache"), { bigint: true }).mtimeNs,
  };
}

test("the first run saves the compiled code, and later runs leave it as it is", () => {
  const dist = bundle();
  dist.build("one");
  expect(dist.run()).toBe("one hook.js");
  const saved = dist.cacheId();
  expect(dist.run()).toBe("one hook.js");
  expect(dist.cacheId()).toBe(saved);
});

test("a new build of the same length does not run the old code", () => {
  const dist = bundle();
  dist.build("one");
  dist.run();
  dist.build("two");
  expect(dist.run()).toBe("two hook.js");
});

test("a cache that V8 rejects is replaced", () => {
  const dist = bundle();
  dist.build("one");
  dist.run("--no-opt");
  const saved = dist.cacheId();
  expect(dist.run()).toBe("one hook.js");
  expect(dist.cacheId()).not.toBe(saved);
});

test.each([0, 0.5])("a cache that is cut to %d of its length is replaced", (share) => {
  const dist = bundle();
  dist.build("one");
  dist.run();
  const whole = readFileSync(dist.path("hook.js.cache"));
  dist.write({ "hook.js.cache": whole.subarray(0, whole.length * share) });
  expect(dist.run()).toBe("one hook.js");
  expect(statSync(dist.path("hook.js.cache")).size).toBe(whole.length);
});

test("a cache that cannot be saved stops nothing and leaves nothing behind", () => {
  const dist = bundle();
  dist.build("one");
  mkdirSync(dist.path("hook.js.cache"));
  expect(dist.run()).toBe("one hook.js");
  expect(readdirSync(dist.root).sort()).toEqual(["hook.js", "hook.js.cache"]);
});
