import type { Brief } from "../../src/review/prompt";

export const MET = { text: "Coupons lower the total", met: true, evidence: "cart.js:3" };
export const UNMET = { text: "Coupons can expire", met: false, evidence: "cart.js:31 ignores the date" };

export const BRIEF: Brief = {
  task: "Add coupons",
  notes: [],
  facts: [],
  flags: [],
  findings: [],
  finalMessage: "Done.",
  earlierObjections: [],
  diff: null,
};
