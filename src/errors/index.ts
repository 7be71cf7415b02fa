export { countTests } from "./counts";
export { errorFrom } from "./entries";
export { type ExtractOptions, extractErrors } from "./extract";
