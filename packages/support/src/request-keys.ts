// An answer may be spread from its approval or question, or from their event. These are the keys that it then has besides its own.

const EVENT_KEYS = ["child_id", "type", "session_id", "turn_id", "agent_id"];

export const APPROVAL_KEYS = ["always_allows", "widens", "lapses", "call_id", "name", "input", ...EVENT_KEYS];
export const QUESTION_KEYS = ["tool", "message", "choices", "schema", "lapses", "plugin", ...EVENT_KEYS];
