import { define_plugin, message_of, type StepContext } from "@downcity/plugin-api";
import { type Tracer, type TracerProvider, trace } from "@opentelemetry/api";
import { type Options, options } from "./options.ts";
import { TurnTrace } from "./turn-trace.ts";

interface State {
  tracer: Tracer;
  /** The turn under way in each session. */
  turns: Map<string, TurnTrace>;
}

/** What an SDK's provider, and the global one that stands in for it, have beyond the API's type. */
interface SdkProvider extends TracerProvider {
  getDelegate?(): SdkProvider;
  forceFlush?(): Promise<void>;
}

/** How long a collector that is down may hold up the Agent's end. */
const FLUSH_MS = 5000;

/**
 * Records these spans. With neither a registered SDK nor a `tracer_provider`, nothing is recorded.
 *
 * - `invoke_agent <agent id>` for a turn, under the span that was active at `prompt()`, or else under its parent
 *   session's turn. It has the session id, total tokens and stop reason, and events for approvals and compaction.
 * - `chat <model id>` for each attempt at a model call. It has the provider, settings, finish reason, and tokens with
 *   cache reads and writes. A provider's own spans are not nested under it.
 * - `execute_tool <name>` for each tool call in a turn, with any wait for approval. It has the tool's name and the
 *   call's id. A call that another call made lies under that one, starts after its approval, and never has its
 *   arguments recorded.
 *
 * A failure sets the span's status, and sets `error.type` to the error's code. Calls outside a turn, summaries and
 * `generate` get no span. With a context manager registered, a tool's own spans and a subagent's turn nest under their
 * `execute_tool`.
 *
 * When the Agent is disposed, as it is before the `downcity` command exits, the plugin flushes the SDK. It waits up to
 * 5 seconds, and logs a failure.
 */
export default define_plugin({
  name: "otel",
  description: "Records OpenTelemetry spans for turns, model calls and tools.",
  options,

  enter_workspace: ({ options }): State => ({
    tracer: (options.tracer_provider ?? trace.getTracerProvider()).getTracer("@downcity/plugin-otel"),
    turns: new Map(),
  }),

  // A turn that waits for approval outlives us, and a span that never ends is never exported.
  leave_workspace({ state }) {
    for (const turn of state.turns.values()) turn.abandon();
  },

  // The process may exit next, and the SDK's last batch would go with it.
  async stop({ options, logger }) {
    const provider: SdkProvider = options.tracer_provider ?? trace.getTracerProvider();
    const late = Promise.withResolvers<never>();
    const timer = setTimeout(() => late.reject(new Error(`no answer in ${FLUSH_MS} ms`)), FLUSH_MS);
    try {
      await Promise.race([(provider.getDelegate?.() ?? provider).forceFlush?.(), late.promise]);
    } catch (error) {
      // The SDK rejects with a list, one error for each processor.
      logger.warn(`The last spans may not have been sent: ${[error].flat().map(message_of).join("; ")}`);
    } finally {
      clearTimeout(timer);
    }
  },

  before_step(request, context) {
    turn_of(request.turn_id, context).begin_step(request);
  },

  before_tool(call, { state, session_id = "" }) {
    const turn = state.turns.get(session_id);
    // A child's call is judged for its parent too.
    if (turn?.has_call(call.call_id)) turn.begin_tool(call);
  },

  around_tool(call, next, { state, session_id = "", caller, parent_call_id }) {
    const turn = state.turns.get(session_id);
    if (!turn) return next();
    const is_models = caller.type === "model" && parent_call_id === undefined;
    return is_models ? turn.run_tool(call, next) : turn.run_nested_tool(call, next, parent_call_id);
  },

  on_event(event, context) {
    if (!event.turn_id) return;
    turn_of(event.turn_id, context).observe(event);
    if (event.type === "turn_finish") context.state.turns.delete(event.session_id);
  },
});

/** A turn that is resumed, or was under way when the plugin came, is traced from the first that is seen of it. */
function turn_of(turn_id: string, context: StepContext<Options, State>): TurnTrace {
  const { turns, tracer } = context.state;
  let turn = turns.get(context.session_id);
  if (turn?.id !== turn_id) {
    turn?.abandon();
    turn = new TurnTrace(turn_id, tracer, context, turns.get(context.parent_session_id ?? ""));
    turns.set(context.session_id, turn);
  }
  return turn;
}
