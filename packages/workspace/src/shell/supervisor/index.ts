export { is_within as contains } from "../../files/paths.ts";
export { check_options, type OptionRule, POSITIVE_INTEGER } from "../../option-rules.ts";
export type { Backend, Channel, Enclosure, Launch } from "./enclosure.ts";
export { GRANT_RULES, type GrantOptions, type Grants, resolve_grants, writable_roots } from "./grants.ts";
export { supervise } from "./instance.ts";
export { type Layout, type Mount, plan_layout, SHARED_PATH } from "./layout.ts";
export { find_program, host_path_entries, is_program, passes_through, real_path_of } from "./paths.ts";
export type { Scratch } from "./scratch.ts";
export { quote } from "./scripts.ts";
