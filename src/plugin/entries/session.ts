import { runHook } from "../protocol";
import { onSessionEvent } from "../session";

runHook({ handle: onSessionEvent, onFailure: (problem) => ({ say: [problem] }) });
