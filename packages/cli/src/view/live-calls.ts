import { type EventBody, type ToolResult, title_of_call } from "@downcity/plugin-api";
import { style } from "../terminal/output.ts";
import { counted, one_line } from "../terminal/text.ts";
import type { Call, Calls, CallsContext } from "./calls.ts";
import type { Block, LiveDisplay, Rows } from "./display.ts";
import { describe_cut_off, describe_result, EXPAND_HINT, LiveOutput } from "./results.ts";
import { describe_call, indent } from "./tools.ts";

/** How many of a child's latest calls are listed. */
const CHILD_ROWS = 3;

interface RunningCall {
  call: Pick<Call, "name" | "input">;
  title: string | undefined;
  output: LiveOutput;
}

interface Child {
  view: ReturnType<CallsContext["view_on"]>;
  title?: string | undefined;
  /** The call that it is drawn under. */
  parent: RunningCall | undefined;
  blocks: Block[];
  running: Map<object, Rows>;
  has_ended?: boolean;
}

/** For a display that redraws. A call is in view with its output while it runs, and is printed when it ends. */
export class LiveCalls implements Calls {
  readonly #context: CallsContext;
  readonly #live: LiveDisplay;
  readonly #running = new Map<string, RunningCall>();
  readonly #children = new Map<string, Child>();

  constructor(context: CallsContext, live: LiveDisplay) {
    this.#context = context;
    this.#live = live;
  }

  start(call: Call): void {
    this.#context.display.lines();
    const title = title_of_call(this.#context.display_of(call.name), call.input);
    this.#running.set(call.call_id, { call, title, output: new LiveOutput() });
    this.#update();
  }

  output(call_id: string, text: string): void {
    this.#running.get(call_id)?.output.add(text);
  }

  finish(result: ToolResult): void {
    const { call_id, name, error } = result;
    const display = this.#context.display_of(name);
    const running = this.#running.get(call_id);
    const heading = describe_call(running?.call ?? { name, input: {} }, display, error ? "red" : "green");
    const children = running ? this.#take_children(running) : [];
    this.#running.delete(call_id);
    this.#context.display.lines();
    const outcome =
      error === "OUTCOME_UNKNOWN"
        ? describe_cut_off(result, running?.output)
        : describe_result(result, display, EXPAND_HINT);
    this.#live.block(joined([{ lines: [heading] }, ...children, outcome]));
    this.#update();
  }

  child(id: string, event: EventBody): void {
    // Its replies are for whoever prompted it, and its panels are its own.
    if (event.type === "show") return void (event.place === "message" && this.#live.shown(event));
    if (event.type === "session_update" || event.type === "request_end") return;
    const child = this.#children.get(id) ?? this.#add_child(id);
    child.view.show(event);
    child.has_ended = event.type === "turn_finish";
    if (child.has_ended && !child.parent) {
      this.#children.delete(id);
      this.#live.block(child_block(child));
    }
    this.#update();
  }

  end(): void {
    for (const running of this.#running.values()) {
      const heading = describe_call(running.call, this.#context.display_of(running.call.name));
      this.#live.block(joined([{ lines: [heading] }, ...this.#take_children(running)]));
    }
    this.#running.clear();
    this.#update();
  }

  /** An event does not say which call started a child, so it goes under the call with its title, or else the first. */
  #add_child(id: string): Child {
    const blocks: Block[] = [];
    const running = new Map<object, Rows>();
    const lines = (...all: string[]) => void (all.length > 0 && blocks.push({ lines: all }));
    const live: LiveDisplay = {
      status() {},
      reasoning() {},
      markdown() {},
      shown: (shown) => this.#live.shown(shown),
      title_of: (child_id) => this.#live.title_of(child_id),
      block: (block) => blocks.push(block),
      running: (key, rows) => (rows ? running.set(key, rows) : running.delete(key)),
    };
    const view = this.#context.view_on({ text() {}, lines, aside: lines, live });
    const [parent] = this.#running.values();
    const child: Child = { view, parent, blocks, running };
    this.#children.set(id, child);
    void this.#live.title_of(id).then((title) => {
      child.title = title;
      const is_free = (call: RunningCall) =>
        !this.#children.values().some((other) => other !== child && other.parent === call && other.title === title);
      child.parent = this.#running.values().find((call) => call.title === title && is_free(call)) ?? child.parent;
    });
    return child;
  }

  /** The blocks of the call's children that have ended. One that goes on is drawn by itself from now on. */
  #take_children(call: RunningCall): Block[] {
    const own = [...this.#children].filter(([, { parent }]) => parent === call);
    return own.flatMap(([id, child]) => {
      const block = child_block(child);
      child.parent = undefined;
      return child.has_ended && this.#children.delete(id) ? [block] : [];
    });
  }

  #update(): void {
    const is_idle = this.#running.size === 0 && this.#children.size === 0;
    this.#live.running(this, is_idle ? undefined : (room) => this.#rows(room));
  }

  #rows(room: number | undefined): string[] {
    const share = room && Math.max(1, Math.floor((room - 2) / Math.max(1, this.#running.size)) - 1);
    const children_of = (call?: RunningCall) =>
      [...this.#children.values()].flatMap((child) => (child.parent === call ? child_rows(child, share) : []));
    const calls = [...this.#running.values()].flatMap((running) => [
      describe_call(running.call, this.#context.display_of(running.call.name)),
      ...running.output.rows(share),
      ...children_of(running),
    ]);
    return [...calls, ...children_of()];
  }
}

function joined(blocks: Block[]): Block {
  const whole = () => blocks.flatMap((block) => block.whole?.() ?? block.lines);
  return {
    lines: blocks.flatMap(({ lines }) => lines),
    whole: blocks.some((block) => block.whole) ? whole : undefined,
  };
}

function child_heading({ title, parent, blocks }: Child, hint = ""): string {
  const name = title && title !== parent?.title ? one_line(title, 100) : "subagent";
  return `  ${style("magenta", `↳ ${name}`)} ${style("dim", `· ${counted(blocks.length, "call")}${hint}`)}`;
}

const headings = (blocks: Block[], count: number) => blocks.slice(-count).flatMap(({ lines }) => lines.slice(0, 1));

function child_rows(child: Child, room: number | undefined): string[] {
  const running = [...child.running.values()].flatMap((rows) => rows(room));
  return [child_heading(child), ...indent([...headings(child.blocks, room ?? CHILD_ROWS), ...running], 4)];
}

function child_block(child: Child): Block {
  const { blocks } = child;
  if (blocks.length === 0) return { lines: [] };
  const heading = child_heading(child);
  return {
    lines: [child_heading(child, EXPAND_HINT), ...indent(headings(blocks, CHILD_ROWS), 4)],
    whole: () => [heading, ...indent(joined(blocks).whole?.() ?? joined(blocks).lines, 4)],
  };
}
