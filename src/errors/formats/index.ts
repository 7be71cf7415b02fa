import type { Format } from "../finding";
import { arrows } from "./arrows";
import { biome } from "./biome";
import { cargoTest } from "./cargo-test";
import { diagnostics } from "./diagnostics";
import { eslint } from "./eslint";
import { goTest } from "./go-test";
import { jest } from "./jest";
import { mocha } from "./mocha";
import { nodeCrash } from "./node-crash";
import { pytest } from "./pytest";
import { python } from "./python";
import { tap } from "./tap";
import { unittest } from "./unittest";
import { vitest } from "./vitest";

/** In reading order. Test runners come first, since their reports quote traces and diagnostics. */
export const FORMATS: readonly Format[] = [
  vitest,
  jest,
  mocha,
  tap,
  pytest,
  unittest,
  goTest,
  cargoTest,
  biome,
  eslint,
  arrows,
  diagnostics,
  nodeCrash,
  python,
];
