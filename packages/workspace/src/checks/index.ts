// Checks of what callers give, and of what is installed, for Downcity's own packages. This imports nothing from Node.
export { type JsonLimits, parse_json } from "./json.ts";
export * from "./options.ts";
export { find_unbundled, load_unbundled, require_from } from "./unbundled.ts";
export { unless_failed } from "./unless-failed.ts";
