export * from "./execution/iteration";
