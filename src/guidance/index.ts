export { askOnce } from "./ask-once";
export { seekGuidance } from "./seek";
export { describeGuidance, notebookClientStatus } from "./set-up";
