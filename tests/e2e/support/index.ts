export { type ClaudeRun, openClaude, runClaude } from "./claude";
export { agentEnv, type Env, npmEnv } from "./environment";
export { checkoutDir } from "./locations";
export { type Model, scriptedModel } from "./model";
export { type InstalledPackage, installedPackage } from "./package";
export { runProgram } from "./program";
export {
  type AgentName,
  gate,
  inBackground,
  limitHeaders,
  type ModelRequest,
  type Reply,
  type Script,
  usageLimit,
} from "./script";
export { hasTmux, openTerminal, type Terminal } from "./terminal";
