import { runHook } from "../protocol";
import { onStop, onStopFailure } from "../stop";

runHook({ handle: onStop, onFailure: onStopFailure });
