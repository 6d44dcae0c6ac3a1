import {
  type ErrorInfo,
  is_downcity_error,
  message_of,
  type SessionEvent,
  type StepContext,
  type StepRequest,
  type ToolCall,
} from "@downcity/plugin-api";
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
  /** The spans of the calls under way, by call id. */
  readonly #tools = new Map<string, Span>();
  #model_call: ModelCall | undefined;

  constructor(
    id: string,
    tracer: Tracer,
    { agent_id, workspace_id, session_id, options }: StepContext<Options>,
    parent?: TurnTrace,
  ) {
    this.id = id;
    this.#tracer = tracer;
    this.#session_id = session_id;
    this.#content = options.capture_content ? new Content(options.max_content_length) : undefined;
    // With a context manager, a child's turn finds the span of the call that prompted it.
    const outer = trace.getActiveSpan() ?? (parent ? parent.#span : undefined);
    this.#span = tracer.startSpan(
      `invoke_agent ${agent_id}`,
      {
        startTime: new Date(),
        attributes: {
          "gen_ai.operation.name": "invoke_agent",
          "gen_ai.agent.id": agent_id,
          "gen_ai.agent.name": agent_id,
          "gen_ai.conversation.id": session_id,
          "downcity.workspace.id": workspace_id,
          "downcity.turn.id": id,
        },
      },
      outer && trace.setSpan(context.active(), outer),
    );
  }

  begin_step(request: StepRequest): void {
    this.#span.setAttributes(model_attributes(request.model));
    const attributes = { ...request_attributes(request), ...this.#content?.input(request) };
    this.#model_call = { attributes, started_at: Date.now(), text: "", calls: [] };
  }

  /** Whether the model's latest reply made that call. */
  has_call(id: string): boolean {
    return this.#model_call?.calls.some(({ call_id }) => call_id === id) === true;
  }

  /** A call's span starts when it is judged, so it holds any wait for approval, and no wait for the calls before it. */
  begin_tool({ call_id, name }: Pick<ToolCall, "call_id" | "name">, parent_call_id = ""): Span {
    // Hooks see an input with its secrets, and events see it masked.
    const input = this.#model_call?.calls.find((call) => call.call_id === call_id)?.input;
    const attributes = {
      "gen_ai.tool.name": name,
      "gen_ai.tool.type": "function",
      "gen_ai.tool.call.id": call_id,
      "gen_ai.tool.call.arguments": input === undefined ? undefined : this.#content?.text(input),
    };
    const span =
      this.#tools.get(call_id) ??
      this.#start("execute_tool", name, Date.now(), attributes, this.#tools.get(parent_call_id));
    this.#tools.set(call_id, span);
    return span;
  }

  /** Runs one of the model's calls with its span active, so that what the tool traces itself nests under it. */
  run_tool(call: ToolCall, next: () => Promise<unknown>): Promise<unknown> {
    return context.with(trace.setSpan(context.active(), this.begin_tool(call)), next);
  }

  /** A call that a plugin made has no events. */
  async run_nested_tool(call: ToolCall, next: () => Promise<unknown>, parent_call_id?: string): Promise<unknown> {
    this.begin_tool(call, parent_call_id);
    try {
      const output = await this.run_tool(call, next);
      this.#end_tool({ ...call, output });
      return output;
    } catch (error) {
      this.#end_tool({
        ...call,
        output: message_of(error),
        error: is_downcity_error(error) ? error.code : "TOOL_FAILED",
      });
      throw error;
    }
  }

  observe(event: SessionEvent): void {
    switch (event.type) {
      case "text_delta":
        if (this.#content && this.#model_call) this.#model_call.text += event.text;
        break;
      case "tool_call":
        this.#model_call?.calls.push(event);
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
    for (const span of this.#tools.values()) this.#end(span);
    this.#end(this.#span);
  }

  #end_tool({
    call_id,
    name,
    error,
    output,
  }: {
    call_id: string;
    name: string;
    output: unknown;
    error?: string;
  }): void {
    // The call may have been refused before any hook, or begun by another process.
    const span = this.begin_tool({ call_id, name });
    this.#tools.delete(call_id);
    if (!error && this.#content) span.setAttribute("gen_ai.tool.call.result", this.#content.text(output));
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

  #start(
    operation: "chat" | "execute_tool",
    subject: string,
    at: number,
    attributes: Attributes,
    parent = this.#span,
  ): Span {
    const options = {
      kind: operation === "chat" ? SpanKind.CLIENT : SpanKind.INTERNAL,
      startTime: new Date(at),
      attributes: { "gen_ai.operation.name": operation, "gen_ai.conversation.id": this.#session_id, ...attributes },
    };
    return this.#tracer.startSpan(`${operation} ${subject}`, options, trace.setSpan(context.active(), parent));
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
