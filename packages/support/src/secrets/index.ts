export { type DirectStdio, LiveBytes } from "./live-bytes.ts";
export { LiveOutput } from "./live-output.ts";
export { json_text, type Masked, Redactor, StreamRedactor } from "./redact.ts";
