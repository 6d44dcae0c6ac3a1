// The single-writer log, for logs other than an Agent's sessions.
export { LogController, log_locked, OpenLogs, type Writer } from "../log/controller.ts";
export { Follower } from "../log/follower.ts";
export type { Handled } from "../log/inbox.ts";
export { Journal } from "../log/journal.ts";
export { start_rescuing } from "../log/rescue.ts";
