import type { GroupEvent, GroupMessage } from "@downcity/agent";
import type { Host } from "@downcity/agent/config";
import type { ToolDisplays } from "../host/displays.ts";
import { describe_error } from "../terminal/execute.ts";
import { style } from "../terminal/output.ts";
import { one_line, plain } from "../terminal/text.ts";
import type { Display } from "../view/display.ts";
import { attachment_text, describe_prompt } from "../view/messages.ts";
import { with_shown } from "../view/shown.ts";
import { type Outcome, TurnView } from "../view/turn.ts";
import {
  type Conversation,
  type ConversationOutput,
  chosen_session,
  DONE,
  query_of,
  type TalkFlags,
} from "./conversation.ts";

const RECAP_MESSAGES = 8;

export async function talk_to_group(
  host: Host,
  group_id: string,
  flags: TalkFlags,
  output: ConversationOutput,
): Promise<Conversation> {
  const { group, workspace } = host.group(group_id);
  const latest = async () => (await group.sessions.list({ workspace, kind: "project", limit: 1 })).items[0];
  const id = await chosen_session(flags, latest);
  const chat = await (id === undefined
    ? group.sessions.create({ workspace })
    : group.sessions.get(id, { workspace, resume: false }));
  const { tools, requests } = output;
  const view = new GroupView(output.display, tools);
  const unsubscribe = chat.subscribe((event) => {
    output.on_event?.(event);
    view.show(event);
    if (event.type !== "member") return;
    tools.observe(event.event, host, event.agent_id);
    requests.observe(event.event, chat);
  });
  const settle = async (after: string | undefined) => {
    await chat.idle();
    const messages = await chat.messages({ max_bytes: 0 });
    return outcome_of(messages.slice(messages.findIndex((message) => message.id === after) + 1));
  };
  return {
    id: chat.id,
    send: async (text, attachments) => settle((await chat.prompt({ query: query_of(text, attachments) })).id),
    async has_stored(text) {
      const messages = await chat.messages({ max_bytes: 0 });
      const prompts = messages.filter(({ sender_type }) => sender_type === "user");
      return prompts.some((prompt) =>
        [prompt.text, ...(prompt.attachments ?? []).map(attachment_text)].join("\n").includes(text),
      );
    },
    async command({ command: { agent_id, own_name: name }, args }) {
      const { text, message } = await chat.command({ agent_id, name, args });
      return { text, work: message && settle(message.id) };
    },
    shown: () => chat.shown(),
    async resume() {
      for (const approval of await chat.approvals()) view.member(approval.agent_id).expect(approval);
      const [pending] = (await chat.checkpoint()).pending_message_ids;
      let outcome: Outcome | undefined = pending === undefined ? undefined : await settle(pending);
      const last = (await chat.messages({ max_bytes: 0 })).at(-1)?.id;
      for await (const _ of requests.settle_waiting(chat, group_id)) {
        const next = await settle(last);
        outcome = next.messages.length > 0 ? next : (outcome ?? DONE);
      }
      return outcome;
    },
    async recap() {
      const messages = await chat.messages({ max_bytes: 0 });
      for (const item of with_shown(messages, messages.length - RECAP_MESSAGES, await chat.shown())) {
        if ("message" in item) view.message(item.message);
        else view.member(item.shown.agent_id).show({ ...item.shown, type: "show" });
      }
    },
    stop: () => chat.stop(),
    close: () => chat.close().finally(unsubscribe),
  };
}

/** It is a success when the chat falls idle by itself with no failure, even if nobody was chosen. */
function outcome_of(messages: GroupMessage[]): Outcome & { messages: GroupMessage[] } {
  const replies = messages.filter((message) => message.sender_type === "agent" && message.text.trim() !== "");
  const text = replies.map((reply) => `${reply.sender_id}: ${reply.text}`).join("\n\n");
  const ending = messages.findLast((message) => message.reason !== undefined);
  if (!ending)
    return { success: true, text, stop_reason: "done", messages, ...(text === "" && { remark: "Nobody answered." }) };
  const stop_reason = ending.error ? "error" : ending.reason === "stopped" ? "stopped" : "limit";
  const error = ending.error && { code: ending.error.code, message: ending.text };
  // The chat's own message has been shown already.
  const remark = error && `Failed (${one_line(error.code, 64)}).`;
  return { success: false, text, stop_reason, error, remark, messages };
}

/** Members write at the same time, so their replies are shown whole, and their tool calls under their names. */
class GroupView {
  readonly #display: Display;
  readonly #members = new Map<string, TurnView>();
  readonly #tools: ToolDisplays;

  constructor(display: Display, tools: ToolDisplays) {
    this.#tools = tools;
    this.#display = display;
  }

  show(event: GroupEvent): void {
    if (event.type === "message" && event.message.sender_type !== "user") this.message(event.message);
    if (event.type === "member") this.member(event.agent_id).show(event.event);
    if (event.type === "error") this.#display.lines(describe_error(event.error));
    if (event.type === "status" && event.status !== "idle") {
      const running = `Waiting for ${one_line(event.member_ids.join(", "), 50)}`;
      this.#display.live?.status(event.status === "deciding" ? "Choosing who answers" : running);
    }
  }

  message({ sender_type, sender_id, text }: GroupMessage): void {
    const display = this.#display;
    if (sender_type === "user") display.lines(...describe_prompt(text));
    if (sender_type === "system") display.lines(style("yellow", plain(text)));
    if (sender_type !== "agent" || text.trim() === "") return;
    if (display.live) {
      display.lines("", style(["bold", "magenta"], one_line(sender_id, 64)));
      display.live.markdown(text);
      return;
    }
    display.text(`${one_line(sender_id, 64)}: ${plain(text)}`);
    if (display.is_for_progress) display.discard?.();
    else display.lines("");
  }

  member(id: string): TurnView {
    const name = style("magenta", `${one_line(id, 64)} │`);
    const named = (all: string[]) => all.map((line) => `${name} ${line}`);
    const shared = this.#display;
    const { live } = shared;
    const display: Display = {
      text() {},
      lines: (...all) => shared.lines(...named(all)),
      aside: (...all) => shared.aside(...named(all)),
      live: live && {
        status() {},
        reasoning() {},
        markdown() {},
        title_of: (child_id) => live.title_of(child_id),
        shown: (shown) => live.shown(shown, id),
        running: (key, rows) => live.running(key, rows && ((room) => named(rows(room)))),
        block: ({ lines, whole }) => live.block({ lines: named(lines), whole: whole && (() => named(whole())) }),
      },
    };
    const view = this.#members.get(id) ?? new TurnView(display, (tool) => this.#tools.of(id, tool));
    this.#members.set(id, view);
    return view;
  }
}
