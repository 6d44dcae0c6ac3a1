export { read_env_file } from "./env/env-file.ts";
export type { WorkspaceLimits } from "./files/limits.ts";
export { check_options, type OptionRule, POSITIVE_INTEGER } from "./option-rules.ts";
export * from "./protocol/index.ts";
export * from "./shell/index.ts";
export { LocalStorage, type LocalStorageOptions } from "./storage/local.ts";
export { MemoryStorage } from "./storage/memory.ts";
export { Workspace } from "./workspace.ts";
export type { WorkspaceOptions } from "./workspace-options.ts";
