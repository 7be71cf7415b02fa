import { runHook } from "../protocol";
import { onTool } from "../tool";

// A fault that matters comes up again at the next stop, which reports it once and not at every tool call.
runHook({ handle: onTool, onFailure: () => null });
