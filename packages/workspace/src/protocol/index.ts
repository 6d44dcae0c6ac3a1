export * from "./errors.ts";
export type * from "./files.ts";
export * from "./sandbox.ts";
export type * from "./schema.ts";
export type * from "./shell.ts";
export * from "./storage.ts";
export * from "./timers.ts";
export type * from "./tool.ts";
export type * from "./workspace.ts";
