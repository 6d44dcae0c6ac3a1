// Sessions as their log holds them, for what serves them or keeps them elsewhere.
export { close_turn, stopped } from "../history/endings.ts";
export { replay_turn, TurnFeed } from "../history/events.ts";
export { SessionJournal } from "../history/journal.ts";
export type { SessionRecord } from "../history/records.ts";
export type { RequestState } from "../history/requests.ts";
export { SessionState } from "../history/state.ts";
export { SessionController } from "../session/controller.ts";
export { AgentSession } from "../session/session.ts";
export { children_in, read_session_export, SessionStore } from "../session/store.ts";
export { check_response, checksum_of, prompt_conflict, read_prompt, read_question_answer } from "../turn/input.ts";
