export { read_import, rehomed } from "./import.ts";
export { type JobChange, JobStore, job_key, SCHEDULE, type StoredJob } from "./job-store.ts";
export { folder_key, inbox_key, RUNNING, running_key, SUFFIX, session_key } from "./keys.ts";
export { type ListOptions, type LogHead, list_logs, title_of } from "./listing.ts";
export { with_lock } from "./lock.ts";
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
