import type { EventBody, ToolDisplay, ToolResult } from "@downcity/plugin-api";
import type { Display } from "./display.ts";
import { describe_result } from "./results.ts";
import { describe_call } from "./tools.ts";

export type Call = Extract<EventBody, { type: "tool_call" }>;

/** Shows a session's tool calls, each once, and the child sessions that they start. */
export interface Calls {
  start(call: Call): void;
  output?(call_id: string, text: string): void;
  finish(result: ToolResult): void;
  child(id: string, event: EventBody): void;
  /** The turn has ended, whether or not each call has. */
  end(): void;
}

export interface CallsContext {
  display: Display;
  display_of(tool: string): ToolDisplay | undefined;
  /** A view for a child session. */
  view_on(display: Display): { show(event: EventBody): void };
}

/** For output that cannot be redrawn. Calls that run together finish in any order, so a result waits for those before it. */
export class PrintedCalls implements Calls {
  readonly #context: CallsContext;
  /** The heading of the first has been printed. */
  readonly #queue = new Map<string, { heading: string; result?: string[] }>();
  readonly #children = new Map<string, ReturnType<CallsContext["view_on"]>>();

  constructor(context: CallsContext) {
    this.#context = context;
  }

  start(call: Call): void {
    const { display, display_of } = this.#context;
    if (this.#queue.has(call.call_id)) return;
    const heading = describe_call(call, display_of(call.name));
    if (this.#queue.size === 0) display.lines(heading);
    this.#queue.set(call.call_id, { heading });
  }

  finish(result: ToolResult): void {
    const { call_id, name } = result;
    this.start({ type: "tool_call", call_id, name, input: {} });
    const { lines } = describe_result(result, this.#context.display_of(name));
    Object.assign(this.#queue.get(call_id) ?? {}, { result: lines });
    this.#print_ended();
  }

  /** A child's calls are indented. Its replies are for whoever prompted it, and its panels are its own. */
  child(id: string, event: EventBody): void {
    if (event.type === "show" && event.place !== "message") return;
    const lines = (...all: string[]) => this.#context.display.aside(...all.map((line) => `    ${line}`));
    const view = this.#children.get(id) ?? this.#context.view_on({ text() {}, lines, aside: lines });
    this.#children.set(id, view);
    view.show(event);
  }

  end(): void {
    for (const call of this.#queue.values()) call.result ??= [];
    this.#print_ended();
  }

  #print_ended(): void {
    for (const [id, { result }] of this.#queue) {
      if (!result) return;
      this.#queue.delete(id);
      const [next] = this.#queue.values();
      this.#context.display.lines(...result, ...(next ? [next.heading] : []));
    }
  }
}
