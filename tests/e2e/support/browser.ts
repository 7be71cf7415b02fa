import { findProgram } from "../../../src/system/programs";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"];

export function findChromium() {
  return process.env.CHROME_BIN || NAMES.map((name) => findProgram(name)).find(Boolean);
}
