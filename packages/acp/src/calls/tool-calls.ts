import type { ToolCall, ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk";
import type { Approval, ToolResult } from "@downcity/plugin-api";
import { in_background, tail_of } from "@downcity/support";
import type { SessionContext } from "../context.ts";
import type { UpdateQueue } from "../update-queue.ts";
import { type Call, describe_call } from "./describe.ts";
import { code_block, describe_result } from "./result.ts";

/** An update replaces a call's whole content, so only the end of its live output is sent, and at most this often. */
const LIVE_INTERVAL_MS = 100;

interface OpenCall {
  input: unknown;
  status: "pending" | "in_progress";
  /** The call waits for the answer to a permission request. */
  awaits_permission?: boolean;
  /** Another tool made the call. It has no events, and is shown only while its permission is being asked for. */
  nested?: boolean;
  output?: string;
  timer?: ReturnType<typeof setTimeout> | undefined;
}

/** Shows the client each tool call of a session, or of one of its children, from its start to its result. */
export class ToolCalls {
  readonly #context: SessionContext;
  readonly #updates: UpdateQueue;
  readonly #open = new Map<string, OpenCall>();
  /** The children from the session down to the one whose calls these are. */
  readonly #lineage: readonly string[];

  constructor(context: SessionContext, updates: UpdateQueue, lineage: readonly string[] = []) {
    this.#lineage = lineage;
    this.#context = context;
    this.#updates = updates;
  }

  /** Calls run in order, so the first that is open is the one that runs. */
  begin(call: Call, { live = true } = {}): void {
    const status = live && this.#open.size === 0 ? "in_progress" : "pending";
    this.#open.set(call.call_id, { status, input: call.input });
    this.#updates.send({ sessionUpdate: "tool_call", ...this.#describe(call), status });
  }

  add_output(call_id: string, text: string): void {
    const call = this.#open.get(call_id);
    if (!call) return;
    const { max_output_bytes } = this.#context;
    call.output = ((call.output ?? "") + text).slice(-max_output_bytes);
    const show = () => {
      call.timer = undefined;
      call.status = "in_progress";
      const content = [code_block(tail_of(call.output ?? "", max_output_bytes))];
      this.#update({ toolCallId: call_id, status: "in_progress", content });
    };
    call.timer ??= in_background(setTimeout(show, LIVE_INTERVAL_MS));
  }

  /** The call as it will run, after every hook, for a permission request. */
  await_permission(approval: Approval, content: ToolCallContent[]): ToolCallUpdate {
    const described = {
      ...this.#describe(approval),
      rawInput: approval.input,
      status: "pending" as const,
    };
    const known = this.#open.has(approval.call_id);
    this.#open.set(approval.call_id, {
      input: approval.input,
      status: "pending",
      awaits_permission: true,
      nested: !known,
    });
    if (!known) this.#updates.send({ sessionUpdate: "tool_call", ...described });
    return { ...described, content };
  }

  answered(call_id: string, approved: boolean): void {
    const call = this.#open.get(call_id);
    if (call?.nested) this.#end_nested(call_id, approved);
    else if (call && approved) this.#start(call_id, call);
  }

  end(result: ToolResult, { live = true } = {}): void {
    const call = this.#open.get(result.call_id);
    clearTimeout(call?.timer);
    this.#open.delete(result.call_id);
    this.#update(describe_result(result, call?.input, this.#context));
    const next = [...this.#open].find(([, call]) => !call.nested);
    if (!next) for (const call_id of this.#open.keys()) this.#end_nested(call_id, false);
    else if (live && !next[1].awaits_permission) this.#start(...next);
  }

  #start(toolCallId: string, call: OpenCall): void {
    if (call.status === "pending") this.#update({ toolCallId, status: "in_progress" });
    call.status = "in_progress";
  }

  #end_nested(toolCallId: string, approved: boolean): void {
    this.#open.delete(toolCallId);
    const text = approved ? "Allowed. It runs as a part of the call that asked for it." : "Not allowed.";
    const content: ToolCallContent[] = [{ type: "content", content: { type: "text", text } }];
    this.#update({ toolCallId, status: approved ? "completed" : "failed", content });
  }

  #update(update: ToolCallUpdate): void {
    this.#updates.send({ sessionUpdate: "tool_call_update", ...update, toolCallId: this.#id_of(update.toolCallId) });
  }

  #describe(call: Call): ToolCall {
    const described = describe_call(call, this.#context);
    const title = "↳ ".repeat(this.#lineage.length) + described.title;
    return { ...described, title, toolCallId: this.#id_of(call.call_id) };
  }

  /** A call's own id is unique only within its session. */
  #id_of(call_id: string): string {
    return [...this.#lineage, call_id].join("/");
  }
}
