export { countTests, endsInFailure } from "./counts";
export { stoppedEarly } from "./early-stop";
export { errorFrom } from "./entries";
export { type ExtractOptions, extractErrors, readErrors } from "./extract";
