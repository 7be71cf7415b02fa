import { runHook } from "../protocol";
import { stopHook } from "../stop";

runHook(stopHook);
