// The one way to call a model.
export { call_model, with_retries } from "../model/call.ts";
export { TEXT_MEDIA } from "../model/convert.ts";
export { model_error } from "../model/errors.ts";
export { check_model, type LanguageModel, type ModelRequest, request_settings } from "../model/model.ts";
export { Reply, text_of } from "../model/reply.ts";
