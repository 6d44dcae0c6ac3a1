import type { ErrorInfo, SessionEvent, StepContext, StepRequest } from "@downcity/plugin-api";
import { type Attributes, context, type Span, SpanKind, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import { Content, finish_reason_of, model_attributes, request_attributes, usage_attributes } from "./attributes.ts";
import type { Options } from "./options.ts";

type EventOf<Type> = Extract<SessionEvent, { type: Type }>;

/** A model call. Its span is made when its times are known, which for one that succeeds is after its tools have run. */
interface ModelCall {
  attributes: Attributes;
  started_at: number;
  is_retry?: boolean;
  text: string;
  calls: EventOf<"tool_call">[];
}

/** One turn's spans: `invoke_agent`, and under it a `chat` for each model call and an `execute_tool` for each tool. */
export class TurnTrace {
  readonly id: string;
  readonly #tracer: Tracer;
  readonly #session_id: string;
  /** Absent unless content is to be recorded. */
  readonly #content: Content | undefined;
  readonly #span: Span;
  readonly #tools = new Map<string, { input: unknown; started_at: number }>();
  #model_call: ModelCall | undefined;

  constructor(id: string, tracer: Tracer, { agent_id, workspace_id, session_id, options }: StepContext<Options>) {
    this.id = id;
    this.#tracer = tracer;
    this.#session_id = session_id;
    this.#content = options.capture_content ? new Content(options.max_content_length) : undefined;
    this.#span = tracer.startSpan(`invoke_agent ${agent_id}`, {
      startTime: new Date(),
      attributes: {
        "gen_ai.operation.name": "invoke_agent",
        "gen_ai.agent.id": agent_id,
        "gen_ai.agent.name": agent_id,
        "gen_ai.conversation.id": session_id,
        "downcity.workspace.id": workspace_id,
        "downcity.turn.id": id,
      },
    });
  }

  begin_step(request: StepRequest): void {
    this.#span.setAttributes(model_attributes(request.model));
    const attributes = { ...request_attributes(request), ...this.#content?.input(request) };
    this.#model_call = { attributes, started_at: Date.now(), text: "", calls: [] };
  }

  /** The model asks for all of a step's calls at once, but each may have to wait for those before it. */
  begin_tool(call_id: string): void {
    const tool = this.#tools.get(call_id);
    if (tool) tool.started_at = Date.now();
  }

  observe(event: SessionEvent): void {
    switch (event.type) {
      case "text_delta":
        if (this.#content && this.#model_call) this.#model_call.text += event.text;
        break;
      case "tool_call":
        this.#model_call?.calls.push(event);
        this.#tools.set(event.call_id, { input: event.input, started_at: Date.now() });
        break;
      case "approval_request":
        // A child's request is recorded on the child's own span.
        if (!event.child_id) this.#span.addEvent("downcity.approval_request", { "gen_ai.tool.call.id": event.call_id });
        break;
      case "tool_result":
        this.#end_tool(event);
        break;
      case "retry":
        this.#fail_model_call(event.error, event.delay_ms);
        break;
      case "compaction":
        this.#span.addEvent("downcity.compaction", usage_attributes(event.usage));
        break;
      case "step_finish":
        this.#end_model_call(event);
        break;
      case "turn_finish":
        this.#end_turn(event);
    }
  }

  /** Ends the spans of a turn whose end will not be seen. */
  abandon(): void {
    this.#span.setAttribute("downcity.turn.unfinished", true);
    this.#end(this.#span);
  }

  #end_tool({ call_id, name, error, output }: EventOf<"tool_result">): void {
    // After a restart, the call was another process's to see.
    const { input, started_at } = this.#tools.get(call_id) ?? { input: undefined, started_at: Date.now() };
    this.#tools.delete(call_id);
    const span = this.#start("execute_tool", name, started_at, {
      "gen_ai.tool.name": name,
      "gen_ai.tool.type": "function",
      "gen_ai.tool.call.id": call_id,
      "gen_ai.tool.call.arguments": input === undefined ? undefined : this.#content?.text(input),
      "gen_ai.tool.call.result": error ? undefined : this.#content?.text(output),
    });
    this.#end(span, error ? { code: error, message: String(output) } : undefined);
  }

  #end_model_call({ model, usage, started_at, model_ms, ...step }: EventOf<"step_finish">): void {
    const call = this.#model_call;
    this.#model_call = undefined;
    if (!call) return;
    const finish_reason = finish_reason_of(step.finish_reason);
    // `started_at` is that of the first attempt, and those that failed have spans of their own.
    const span = this.#start("chat", model.id, call.is_retry ? call.started_at : started_at, {
      ...call.attributes,
      ...usage_attributes(usage),
      ...this.#content?.output(call.text, call.calls, finish_reason),
      "gen_ai.response.finish_reasons": [finish_reason],
    });
    span.end(new Date(started_at + model_ms));
  }

  #fail_model_call(error: ErrorInfo | undefined, retry_in_ms = 0): void {
    if (!this.#model_call) return;
    const { attributes, started_at } = this.#model_call;
    this.#end(
      this.#start("chat", `${attributes["gen_ai.request.model"]}`, Math.min(started_at, Date.now()), attributes),
      error,
    );
    this.#model_call = { attributes, started_at: Date.now() + retry_in_ms, is_retry: true, text: "", calls: [] };
  }

  #end_turn({ stop_reason, usage, error }: EventOf<"turn_finish">): void {
    // Being stopped is what somebody wanted, and no failure.
    const failure = stop_reason === "stopped" ? undefined : error;
    this.#fail_model_call(failure);
    this.#span.setAttributes({ ...usage_attributes(usage), "downcity.turn.stop_reason": stop_reason });
    this.#end(this.#span, failure);
  }

  #start(operation: "chat" | "execute_tool", subject: string, at: number, attributes: Attributes): Span {
    const options = {
      kind: operation === "chat" ? SpanKind.CLIENT : SpanKind.INTERNAL,
      startTime: new Date(at),
      attributes: { "gen_ai.operation.name": operation, "gen_ai.conversation.id": this.#session_id, ...attributes },
    };
    return this.#tracer.startSpan(`${operation} ${subject}`, options, trace.setSpan(context.active(), this.#span));
  }

  /** An error's message is content too: it often quotes a file or a prompt. */
  #end(span: Span, error?: ErrorInfo): void {
    if (error) {
      span.setAttribute("error.type", error.code);
      span.setStatus({ code: SpanStatusCode.ERROR, message: this.#content?.text(error.message) });
    }
    span.end(new Date());
  }
}
