export { type DecisionInput, type DecisionResult, Embassy, type EmbassyUser } from "./embassy.ts";
export type { EmbassyOptions } from "./options.ts";
