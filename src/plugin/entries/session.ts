import { runHook } from "../host";
import { onSessionEvent } from "../session";

runHook({ handle: onSessionEvent, onFailure: (problem) => ({ say: [problem] }) });
