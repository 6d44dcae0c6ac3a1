// The one way in which an Agent calls a model: for steps, summaries and `generate`.
import type { LanguageModelV4 } from "@ai-sdk/provider";
import {
  ask_for_json,
  type CallOptions,
  check_model,
  type FactOptions,
  json_instruction,
  key_of,
  type LanguageModel,
  type ModelFacts,
  type ModelRequest,
  model_error,
  model_facts,
  name_of,
  Reply,
  request_sender,
  request_settings,
  status_of,
  with_retries,
} from "@downcity/model";
import {
  type Generated,
  type GenerateOptions,
  type Logger,
  type ModelContext,
  type ModelSettings,
  text_of,
  type Usage,
  type UserContext,
} from "@downcity/plugin-api";
import { abortable, error_info, ignore } from "@downcity/support";
import { compile_schema, describe_issues, type Validator } from "@downcity/support/schema";
import type { Redactor } from "@downcity/support/secrets";
import { check_optional_text, parse_json, refuse_unknown, text_option } from "@downcity/workspace/checks";
import { DowncityError, is_downcity_error, type JsonValue, message_of } from "@downcity/workspace/protocol";
import { plugin_failed } from "../hooks/hooks.ts";
import { Contexts, type Origin, type Snapshot } from "../tools/context.ts";
import type { ToolsetPlugin } from "../tools/toolset.ts";
import type { ModelNames } from "./names.ts";

export interface ModelHost {
  readonly models: ModelNames;
  readonly logger: Logger;
  readonly redactor: Redactor;
  readonly settings: CallOptions["limits"] &
    FactOptions & { id: string; model?: LanguageModel; model_settings?: ModelSettings };
}

export interface AgentCall {
  readonly purpose: ModelContext["purpose"];
  /** The model that is tried now. When the call has ended, it is the one that answered or failed. */
  model: LanguageModel;
  /** Makes each try's request, for the model that takes it. */
  request(model: LanguageModel, facts: ModelFacts): ModelRequest | Promise<ModelRequest>;
  /** A reply that says nothing and calls nothing is a fault. */
  readonly needs_content?: boolean;
  new_reply?(): Reply;
  on_retry?: CallOptions["on_retry"];
  on_waiting?: CallOptions["on_waiting"];
}

/** A provider repeats its warnings with every reply, and each host logs them once. */
const warned = new WeakMap<ModelHost, Set<string>>();

/** Streams one reply through `wrap_model` and `on_model_error`. Throws the provider's own error, or the signal's. */
export function call_with_hooks(host: ModelHost, contexts: Contexts<UserContext>, call: AgentCall): Promise<Reply> {
  const { toolset, redactor } = contexts.snapshot;
  const { signal } = contexts.origin;
  const { purpose, new_reply = () => new Reply(), on_retry = ignore, on_waiting } = call;
  const on_warning = (warning: string) => {
    const text = `${key_of(call.model)}: ${warning}`;
    const told = warned.get(host) ?? new Set();
    if (!told.has(text)) host.logger.warn(text);
    warned.set(host, told.add(text));
  };
  const on_wasted = (usage: Usage) => contexts.origin.session?.count(usage);
  const options = { signal, limits: host.settings, new_reply, on_retry, on_waiting, on_warning, on_wasted };
  const send = request_sender(options, call.needs_content ?? false);
  const context_of = (plugin: ToolsetPlugin) => contexts.for_purpose(purpose).of(plugin);
  const failed = new Set<string>();
  let chosen = call.model;

  const wrap = () =>
    toolset.hooks.call(
      "wrap_model",
      async (wrap_model, plugin) => {
        call.model = check_model((await wrap_model(call.model as LanguageModelV4, context_of(plugin))) ?? call.model);
      },
      (plugin, cause) =>
        is_downcity_error(cause, "LIMIT_REACHED") ? cause : plugin_failed(plugin, "wrap_model", cause),
    );

  async function find_another(cause: unknown, attempt: number): Promise<LanguageModel | undefined> {
    const error = { ...error_info(redactor.error(model_error(call.model, cause))), status: status_of(cause) };
    let another: LanguageModel | undefined;
    failed.add(key_of(chosen));
    await toolset.hooks.call("on_model_error", async (on_model_error, plugin) => {
      const result =
        !another && (await on_model_error({ error, model: name_of(call.model), attempt }, context_of(plugin)));
      const model = result && (await host.models.find(result.model));
      if (model && !failed.has(key_of(model))) another = model;
    });
    return another;
  }

  return with_retries(async (attempt) => {
    for (;;) {
      call.model = chosen;
      if (toolset.hooks.has("wrap_model")) await abortable(wrap(), signal);
      // A wrapper hides the address of the model inside it.
      const unwrapped = key_of(call.model) === key_of(chosen) ? chosen : call.model;
      const facts = await abortable(model_facts(unwrapped, host.settings), signal);
      try {
        return await send(call.model, facts, () => call.request(call.model, facts));
      } catch (error) {
        const another = !signal.aborted && (await abortable(find_another(error, attempt), signal));
        if (!another) throw error;
        on_retry(attempt, 0, error);
        chosen = another;
      }
    }
  }, options);
}

/** Why a call failed. A provider's words may name the account, so in work for a user only the log and `cause` have them. */
export function call_error(
  { logger, redactor }: ModelHost,
  user: string | undefined,
  { model }: AgentCall,
  cause: unknown,
): DowncityError {
  const error = redactor.error(model_error(model, cause));
  if (user === undefined || is_downcity_error(cause)) return error;
  logger.warn(error.message, { user });
  const { code, message } = model_error(model, cause, "the server's log says why.");
  return new DowncityError(code, message, { cause: error });
}

/** A request of one text, with no tools. Limits that suit the Agent's answers would cut its reply short. */
export function plain_request(
  host: ModelHost,
  origin: Origin,
  model: LanguageModel,
  system: string,
  text: string,
): ModelRequest {
  const settings = { ...host.settings.model_settings, max_output_tokens: undefined, stop_sequences: undefined };
  const prompt: ModelRequest["prompt"] = [{ role: "user", content: [{ type: "text", text }] }];
  if (system) prompt.unshift({ role: "system", content: system });
  return { ...request_settings(model, origin.session?.session.id ?? host.settings.id, settings), prompt };
}

/** `context.generate`. */
export async function generate(
  host: ModelHost,
  snapshot: Snapshot,
  origin: Origin,
  options: GenerateOptions,
): Promise<Generated> {
  const { redactor } = snapshot;
  refuse_unknown("generate()", options, ["prompt", "instruction", "output", "model"]);
  check_optional_text("instruction", options.instruction);
  if (origin.generating) {
    const message =
      'generate() was called for a model call of generate(). Check `context.purpose !== "generate"` first.';
    throw new DowncityError("CALL_TOO_DEEP", message);
  }
  const validator = options.output && (await compile_schema(options.output, "generate()'s output"));
  const prompt = text_option("prompt", options.prompt) + (validator ? `\n\n${json_instruction(validator.json)}` : "");
  const call: AgentCall = {
    purpose: "generate",
    model: await (options.model ? host.models.find(options.model) : (origin.session?.model() ?? agent_model(host))),
    request(model) {
      const request = plain_request(
        host,
        origin,
        model,
        redactor.text(options.instruction ?? ""),
        redactor.text(prompt),
      );
      if (validator) ask_for_json(request, model, validator.json);
      return request;
    },
  };
  const contexts = new Contexts<UserContext>(snapshot, { ...origin, generating: true });
  const { parts, usage } = await call_with_hooks(host, contexts, call).catch((error) => {
    throw call_error(host, origin.metadata.user, call, error);
  });
  await origin.session?.count(usage);
  const text = redactor.text(text_of(parts));
  const answer = validator && (await read_answer(text, validator.validate));
  if (typeof answer !== "string") return { text, output: answer?.value, usage };
  throw new DowncityError(
    "INVALID_OUTPUT",
    `The model gave no valid answer: ${answer}. Try a simpler schema or another model.`,
  );
}

export function agent_model({ settings }: ModelHost): LanguageModel {
  if (settings.model) return settings.model;
  const remedy = "Give it a `model`, or call session.set({ model }).";
  throw new DowncityError("MODEL_MISSING", `Agent "${settings.id}" has no model. ${remedy}`);
}

/** A structured answer as the schema makes it and as the model wrote it, or else what is wrong with it. */
export async function read_answer(text: string, validate: Validator["validate"]) {
  let json: JsonValue;
  try {
    json = parse_json(text.trim().replace(/^```(?:json)?(.*)```$/s, "$1"), "It") as JsonValue;
  } catch (error) {
    return `it is not JSON (${message_of(error)})`;
  }
  const result = await validate(structuredClone(json));
  return result.issues ? describe_issues(result.issues) : { value: result.value, json };
}
