import { programAgent } from "../program-agent";
import { NAME, PiReader } from "./reader";

export const pi = programAgent({
  name: NAME,
  reportsCost: true,
  program: "pi",
  install: "Install it with `npm install -g @earendil-works/pi-coding-agent`.",
  args: ({ args }) => ["--mode", "rpc", "--no-session", ...args],
  reader: (link) => new PiReader(link),
});
