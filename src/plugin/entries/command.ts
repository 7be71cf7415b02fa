import { commandHook } from "../commands";
import { runHook } from "../protocol";

runHook(commandHook);
