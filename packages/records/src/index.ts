export { Blobs } from "./blobs/blobs.ts";
export { has_blobs } from "./blobs/places.ts";
export { load_messages, RecentMessages } from "./blobs/recent.ts";
export { AgentLog, LOG_LIMITS, type LogEntry, type LogSink, logger_for, WorkspaceLog } from "./diagnostics.ts";
export { export_log, whole_lines } from "./export.ts";
export { type ExportLines, import_log, read_import, rehomed } from "./import.ts";
export {
  folder_key,
  inbox_key,
  RUNNING,
  running_key,
  SUFFIX,
  session_key,
  title_key,
  titles_key,
  waiting_folder,
  waiting_key,
} from "./keys.ts";
export { count_logs, HEAD_RECORDS, type ListOptions, type LogHead, list_logs, title_of } from "./listing.ts";
export { with_lock } from "./lock.ts";
export { with_log_closed } from "./log/closed-log.ts";
export { LogController, log_locked, OpenLogs, type Writer } from "./log/controller.ts";
export { Follower } from "./log/follower.ts";
export type { Handled } from "./log/inbox.ts";
export { Journal } from "./log/journal.ts";
export { LeaseHolders } from "./log/lease-holders.ts";
export { LiveChannel } from "./log/live/channel.ts";
export { start_rescuing } from "./log/rescue.ts";
export { check_owner, mark_in, mark_of, marked_id } from "./owners.ts";
export { plugin_storage } from "./plugin-storage.ts";
export {
  cannot_write,
  type MixedItem,
  type ProjectFolder,
  project_folder,
  register_project,
  UNCLAIMED,
} from "./project/folder.ts";
export { agent_items, move_session, placed_logs } from "./project/format-1.ts";
export { Project } from "./project/project.ts";
export { check_format, FORMAT, parse_records, RecordLog } from "./record-log.ts";
export { JobStore } from "./schedule/job-store.ts";
export { type PluginSchedule, Scheduler } from "./schedule/scheduler.ts";
