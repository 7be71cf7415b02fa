import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DONE, installed, scripted, userAt } from "../cli/support";
import { checkout, folder, repo } from "../support/project";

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

test("a run that loads the guard's parser, and so sets a flag of V8, saves a cache that the next run takes", async () => {
  const copy = folder();
  const filter = (path: string) => !/\.(cache|tmp)$/.test(path);
  cpSync(join(installed(), "dist"), copy.root, { recursive: true, filter });
  const s = scripted([`echo > a.test.js; ${DONE}`], repo({ "a.test.js": 'test("a", () => expect(a()).toBe(1));\n' }));
  const user = userAt({ ...s, command: [process.execPath, copy.path("cli.js")] });
  const cacheId = () => statSync(copy.path("cli-main.js.cache"), { bigint: true }).mtimeNs;

  expect((await user.ralph(...s.job("--check", "true"))).stdout).toContain("a.test.js");
  const saved = cacheId();
  await user.ralph("status");

  expect(cacheId()).toBe(saved);
});

test("a cache that cannot be saved stops nothing and leaves nothing behind", () => {
  const dist = bundle();
  dist.build("one");
  mkdirSync(dist.path("hook.js.cache"));
  expect(dist.run()).toBe("one hook.js");
  expect(readdirSync(dist.root).sort()).toEqual(["hook.js", "hook.js.cache"]);
});
