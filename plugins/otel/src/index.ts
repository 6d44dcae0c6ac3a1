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
