export { abortable, Queue, within } from "@downcity/workspace/async";
export { Activity, ignore, in_background, next_tick, sleep } from "./async.ts";
export { copy_plain } from "./copy.ts";
export { as_downcity_error, error_info, finish_all, run_all } from "./failure.ts";
export { deep_freeze } from "./freeze.ts";
export { unique_id } from "./ids.ts";
export { type ImageInfo, image_info } from "./images.ts";
export { attachment_info, reference_to } from "./references.ts";
export { byte_length, cut_middle, estimate_tokens, head_of, tail_of } from "./text.ts";
