import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

/** Found by walking up, so that it also holds in a bundle that lies anywhere inside the checkout. */
export function checkoutDir(from = __dirname): string {
  if (existsSync(join(from, "tests/e2e/package.json"))) return from;
  if (dirname(from) === from) throw new Error(`${__dirname} is not inside ralph's checkout.`);
  return checkoutDir(dirname(from));
}

export const agentsBinDir = (): string => binDirOf("tests/e2e");

/** Holds pi 1.10, and a Node that is new enough for it. */
export const newerPiBinDir = (): string => binDirOf("tests/e2e/newer-pi");

/** Holds a `pi` that starts 1.10 on its own Node. */
export const newerPiLauncherDir = (): string => join(checkoutDir(), "tests/e2e/newer-pi/bin");

function binDirOf(folder: string): string {
  const bin = join(checkoutDir(), folder, "node_modules/.bin");
  if (!existsSync(bin)) throw new Error("The agents are not installed. Run: npm run setup");
  return bin;
}
