export type { ChatSession } from "./chat/session.ts";
export type { Round } from "./chat/state.ts";
export type { AiDecisionModel, DecisionModel, DecisionRequest, DecisionResponse } from "./decision/model.ts";
export { type GroupModel, is_decision_model } from "./decision/model.ts";
export { text_decision } from "./decision/text-decision.ts";
export { controls_of, Group } from "./group.ts";
export type { GroupOptions } from "./options.ts";
export { SavedGroups } from "./saved.ts";
export type * from "./types.ts";
