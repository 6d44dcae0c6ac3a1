import { integer_from } from "@downcity/workspace/checks";

/** A guest program needs 32 MB to start. */
export const MEMORY_MB = integer_from(32, 16_384);
/** A message is one string, and V8's strings are shorter than 512 MiB. */
export const MESSAGE_BYTES = integer_from(65_536, 500 * 1024 * 1024);
