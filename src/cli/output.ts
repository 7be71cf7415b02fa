import { styleText } from "node:util";
import { plainText } from "../text/text";
import { stdoutScreen } from "../views/terminal";

export type Tone = "green" | "red" | "yellow" | "dim" | "bold";

export interface Line {
  text: string;
  tone?: Tone;
}

/** Any text, made safe for a terminal, and coloured where that is wanted. */
export function paint(text: string, tone?: Tone): string {
  return tone && stdoutScreen().colour ? styleText(tone, plainText(text), { validateStream: false }) : plainText(text);
}

export function say(text: string, tone?: Tone): void {
  process.stdout.write(`${paint(text, tone)}\n`);
}

export function sayJson(data: unknown): void {
  process.stdout.write(`${JSON.stringify(data)}\n`);
}

export function complain(text: string): void {
  process.stderr.write(`${paint(text, process.stderr.isTTY ? "red" : undefined)}\n`);
}
