import { check_model, check_model_settings, check_prices, type FactOptions, type LanguageModel } from "@downcity/model";
import { type Action, actions_fault, type ModelSettings, type Preset } from "@downcity/plugin-api";
import { LOG_LIMITS, type LogEntry } from "@downcity/records";
import {
  check_function,
  check_optional_text,
  invalid_option,
  is_object,
  limit_options,
  number_option,
  refuse_unknown,
  text_option,
} from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import type { ModelSource } from "../model/names.ts";
import { type AiTool, is_plain_ai_tool } from "../tools/ai-tool.ts";
import type { OnApproval, OnQuestion } from "../tools/questions.ts";
import { SESSION_LIMITS } from "../turn/context.ts";

const LIMITS = {
  ...SESSION_LIMITS,
  ...LOG_LIMITS,
  /** How long each of a plugin's `start`, `enter_workspace`, `leave_workspace` and `stop` may take. */
  plugin_timeout_ms: 30_000,
};
const MAY_BE_ZERO = ["max_retries", "retry_delay_ms", "max_idle_sessions"] as const;

// biome-ignore lint/suspicious/noExplicitAny: each action has an input type of its own
type OwnAction = Action<any, undefined, undefined>;

/** Only `id` is required. An unknown option is refused. */
export interface AgentOptions extends Partial<typeof LIMITS>, FactOptions {
  /** Names the Agent's storage, so keep it the same from one run to the next. */
  id: string;
  /** By default the id. A Group shows it to its decision model and members. */
  name?: string;
  /** What the Agent is good for. A Group chooses members by it. */
  description?: string;
  /** The system prompt. Plugins add to it. */
  instruction?: string;
  /** An AI SDK language model. It is needed only to prompt. */
  model?: LanguageModel;
  /** The models that sessions and plugins can choose by name. A session stores only the name. */
  models?: ModelSource;
  /** Sent with each call of any model. Summaries and `generate` leave out `max_output_tokens` and `stop_sequences`. */
  model_settings?: ModelSettings;
  /**
   * False keeps old calls and results in every request, until a compaction. True by default. A cleared step leaves one
   * line, with the start of what the model said and the names and subjects of its calls. Steps are cleared once the
   * cache reads paid for them equal the cost of rewriting the cache. They are cleared at once if the cache has expired
   * or the window is full. A clearing must free 2,000 tokens, or a tenth of a full window.
   */
  clear_history?: boolean;
  /** AI SDK tools or actions, by the name that the model sees. One with no `execute` is answered by the client. */
  tools?: Record<string, AiTool | OwnAction | Omit<OwnAction, "execute">>;
  /** Plugins, or lists of them. They are set up in order, and torn down in reverse. */
  plugins?: Preset;
  /** Answers approvals in code. Without it they wait for `session.respond()`. */
  on_approval?: OnApproval;
  /** Answers questions in code, and the calls of tools with no `execute`. Without it they wait for `session.answer()`. */
  on_question?: OnQuestion;
  /** Sees each entry that goes to `logs/`. */
  on_log?(entry: LogEntry): void;
  /** False for a short-lived process, which should not run scheduled jobs or `background` hooks, nor take over a dead host's turns. True by default. */
  run_jobs?: boolean;
}

export type AgentSettings = Readonly<AgentOptions & typeof LIMITS>;

const TEXTS = ["name", "description", "instruction"] as const;
const CALLBACKS = ["on_approval", "on_question", "on_log"] as const;
const OTHERS = ["id", "model", "models", "model_settings", "tools", "plugins", "run_jobs", "clear_history"];
const FACTS = ["context_window", "prices"];

export function read_options(options: AgentOptions): AgentSettings {
  if (!is_object(options)) throw invalid_option("options", "an object with an `id`", options);
  if ("workspace" in options) {
    const remedy = "Pass it to agent.sessions.create({ workspace }).";
    throw new DowncityError("INVALID_OPTION", `An Agent is not tied to a Workspace. ${remedy}`);
  }
  refuse_unknown("An Agent", options, [...OTHERS, ...FACTS, ...TEXTS, ...CALLBACKS, ...Object.keys(LIMITS)]);
  text_option("id", options.id);
  for (const key of TEXTS) check_optional_text(key, options[key]);
  for (const key of CALLBACKS) if (options[key]) check_function(key, options[key]);
  if (!Array.isArray(options.plugins ?? [])) throw invalid_option("plugins", "an array", options.plugins);
  if (!is_object(options.tools ?? {})) throw invalid_option("tools", "an object of tools by name", options.tools);
  const fault = actions_fault(options.tools ?? {}, is_plain_ai_tool);
  if (fault) throw new DowncityError("INVALID_TOOL", `Agent "${options.id}" ${fault}`);
  if (options.model !== undefined) check_model(options.model);
  if (typeof options.models !== "function" && !is_object(options.models ?? {}))
    throw invalid_option("models", "an object of models by name, or a function that finds one", options.models);
  if (options.model_settings !== undefined) check_model_settings(options.model_settings);
  if (options.context_window != null) number_option("context_window", options.context_window);
  if (options.prices !== undefined) check_prices(options.prices);
  return { ...options, ...limit_options(LIMITS, options, MAY_BE_ZERO) };
}
