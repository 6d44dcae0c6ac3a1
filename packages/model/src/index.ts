export { PromptAttachments } from "./attachments/prompt.ts";
export { images_to_read } from "./attachments/read.ts";
export { mark_breakpoints } from "./caching.ts";
export { type CallOptions, call_model, with_retries } from "./call.ts";
export {
  FIND_TOOLS,
  read_intent,
  search_specs,
  search_tool,
  type ToolSpec,
  USE_TOOL,
  without_deferred,
} from "./deferred.ts";
export { may_be_overflow, model_error, remedy_for, status_of } from "./errors.ts";
export { type FactOptions, type ModelFacts, model_facts } from "./facts/facts.ts";
export { check_prices, type Prices } from "./facts/prices.ts";
export { type Quote, quote_of, quoted_text, render_result } from "./for-model.ts";
export { has_expired, plan_clearing } from "./history/clearing.ts";
export { ContextUsage, message_tokens } from "./history/context-usage.ts";
export * from "./history/conversation.ts";
export { AS_STORED, fallbacks_after, left_out_notice, sends_attachments } from "./history/fallbacks.ts";
export { READ_RESULT } from "./history/folding.ts";
export { RequestHistory } from "./history/request-history.ts";
export { first_kept, type Keep, kept_prompts, SUMMARY_SHARE, step_text, transcript_of } from "./history/transcript.ts";
export * from "./model.ts";
export { output_text } from "./output.ts";
export { check_repeats, warn_of_repeats } from "./repeats.ts";
export { type OnDelta, Reply } from "./reply.ts";
export { request_sender } from "./send.ts";
export { add_usage, NO_USAGE } from "./usage.ts";
export { type ProviderWays, ways_of } from "./ways.ts";
