// Checks of what callers give, for Downcity's own packages. This loads nothing from Node.
export { type JsonLimits, parse_json } from "./json.ts";
export * from "./options.ts";
export { unless_failed } from "./unless-failed.ts";
