export { ask_as_form, ask_by_field, type FormField, type FormRequest } from "./form.ts";
export { guard_json_rpc, type RpcRefusal, with_short_error } from "./guard.ts";
export type { AcpOptions } from "./options.ts";
export { type AcpServer, serve_acp } from "./server.ts";
