export { mark_breakpoints } from "./caching.ts";
export { type CallOptions, call_model, stream_reply, with_retries } from "./call.ts";
export { assistant_message, result_part, type Target, user_message } from "./convert.ts";
export { model_error, remedy_for } from "./errors.ts";
export * from "./model.ts";
export { is_content, output_text } from "./output.ts";
export { type OnDelta, Reply } from "./reply.ts";
export { add_usage, NO_USAGE } from "./usage.ts";
