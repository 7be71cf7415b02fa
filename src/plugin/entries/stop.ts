import { runHook } from "../host";
import { onStop } from "../stop";
import { onStopFailure } from "../stop-failure";

runHook({ handle: onStop, onFailure: onStopFailure });
