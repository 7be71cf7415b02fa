export { askOnce, describeGuidance, notebookClientStatus } from "./ask-once";
export { seekGuidance } from "./seek";
