import type { IsolateLimits } from "../wire/child.ts";

export interface VmLimits {
  /** For each running command, and again for each running `js`. Default 512. */
  memory_mb: number;
  /** Ends a command whatever timeout it was given. Default 30 minutes. */
  max_command_ms: number;
  /** A file that is read or written, or a command's output. Each is held in memory whole. Default 64 MiB. */
  max_file_bytes: number;
}

/** Room for the text that goes with a file's bytes. */
const ENVELOPE_BYTES = 16_384;

export function isolate_limits({ memory_mb, max_file_bytes }: VmLimits): IsolateLimits {
  return { memory_mb, max_message_bytes: max_file_bytes + ENVELOPE_BYTES };
}
