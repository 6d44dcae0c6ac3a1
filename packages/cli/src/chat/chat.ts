import type { Host } from "@downcity/agent/config";
import { type Approval, parse_command, type Question, title_of_call } from "@downcity/plugin-api";
import type { ToolDisplays } from "../host/displays.ts";
import { find_command, type ListedCommand, list_commands } from "../talk/commands.ts";
import {
  type Conversation,
  type ConversationOutput,
  flags_for,
  run_command,
  type TalkFlags,
} from "../talk/conversation.ts";
import { open_conversation } from "../talk/open.ts";
import { ask_question, DECLINE } from "../talk/questions.ts";
import type { Asker, Decision, Requests } from "../talk/requests.ts";
import { describe_error } from "../terminal/execute.ts";
import { style } from "../terminal/output.ts";
import { one_line, safe_json, table } from "../terminal/text.ts";
import { describe_approval, describe_tool } from "../view/tools.ts";
import { describe_finish, type Outcome } from "../view/turn.ts";
import { BUILT_IN, completions, help } from "./commands.ts";
import { Screen } from "./screen.ts";

/** The terminal chat: handles messages, commands, approvals and questions. */
export class Chat implements Asker {
  readonly screen: Screen;
  readonly #host: Host;
  readonly #output: ConversationOutput;
  readonly #ended = Promise.withResolvers<void>();
  /** The calls that were answered "always" when no plugin offered to remember them. */
  readonly #always = new Set<string>();
  #flags: TalkFlags;
  /** The plugins' commands, as last read. */
  #commands: ListedCommand[] = [];
  /** Opened at the first message, so that a chat with none stores no session. */
  #conversation: Promise<Conversation> | undefined;
  #under_way = 0;
  #has_left = false;

  constructor(host: Host, flags: TalkFlags, parts: { tools: ToolDisplays; requests: Requests }) {
    this.#host = host;
    this.#flags = flags;
    this.screen = new Screen({
      on_line: (text) => this.enter(text),
      on_cancel: (key) => this.#cancel(key),
      on_close: () => this.#ended.resolve(),
      complete: (line) => completions(line, this.#commands),
    });
    this.#output = { display: this.screen, ...parts };
  }

  /** Resolves when the user leaves, with the flags that carry the session on if there is one. */
  async ended(): Promise<string | undefined> {
    await this.#ended.promise;
    this.#has_left = true;
    const conversation = await this.#conversation?.catch(() => undefined);
    return conversation && flags_for(conversation.id, this.#flags);
  }

  /** Plugins can change their commands at any time. If they cannot be read, the old list stays. */
  async read_commands(): Promise<void> {
    const reserved = BUILT_IN.map(({ name }) => name);
    this.#commands = await list_commands(this.#host, this.#flags, reserved).catch(() => this.#commands);
  }

  async resume(): Promise<void> {
    const conversation = await this.#open();
    await conversation.recap();
    this.screen.lines("");
    void this.#work(() => conversation.resume());
  }

  enter(text: string): void {
    this.#enter(text).catch((error) => this.screen.aside(describe_error(error)));
  }

  async approve(approval: Approval, agent_id: string, signal: AbortSignal): Promise<Decision> {
    const { name, input, reason, always_allows } = approval;
    const call = JSON.stringify([agent_id, name, input, reason]);
    if ((this.#flags.yes && !approval.widens) || this.#always.has(call)) return { approved: true };
    const display = this.#output.tools.of(agent_id, name);
    this.screen.lines(...describe_approval(approval, display, this.#flags.group && agent_id));
    this.screen.lines(
      style("dim", `  "always" allows ${one_line(always_allows ?? "this same call, until you leave", 2000)}`),
    );
    const subject = one_line(`${name} ${title_of_call(display, input) || safe_json(input)}`, 160);
    let answer: string | undefined = "";
    while (answer === "") answer = await this.#read("Allow? y(es), n(o), a(lways), or say why not:", signal, subject);
    if (answer === undefined || answer === DECLINE || /^no?$/i.test(answer)) return { approved: false };
    if (/^y(es)?$/i.test(answer)) return { approved: true };
    if (!/^a(lways)?$/i.test(answer)) return { approved: false, reason: answer };
    if (!always_allows) this.#always.add(call);
    return { approved: true, always: true };
  }

  answer(question: Question, agent_id: string, signal: AbortSignal): Promise<unknown> {
    return ask_question(question, this.#flags.group && agent_id, {
      say: (...lines) => this.screen.lines(...lines),
      read: (prompt) => this.#read(prompt, signal, one_line(question.message, 160)),
    });
  }

  /** The next line that is no command. Commands run meanwhile. Undefined if the request is taken back. */
  async #read(prompt: string, signal: AbortSignal, subject: string): Promise<string | undefined> {
    for (;;) {
      const line = await this.screen.ask(prompt, signal, subject);
      if (line === undefined || line === DECLINE || !parse_command(line, [...BUILT_IN, ...this.#commands])) return line;
      this.enter(line);
    }
  }

  async #enter(text: string): Promise<void> {
    const own = parse_command(text, BUILT_IN);
    if (own) return this.#command(own.name, own.args);
    if (text.startsWith("/")) await this.read_commands();
    const call = find_command(text, this.#commands);
    const when = this.#flags.group ? "the group sees this in its next round" : "the model sees this at its next step";
    this.screen.aside(this.#under_way > 0 && !call ? style("dim", `  (${when})`) : "");
    return this.#work(async () => {
      const conversation = await this.#open();
      if (!call) return conversation.send(text);
      const outcome = await run_command(conversation, call, this.#output);
      if (outcome.success && outcome.command?.text && !outcome.usage) return void this.screen.aside("");
      const is_declined = outcome.error?.code === "QUESTION_DECLINED";
      // Other work may still be under way, and then only its end is reported.
      if (outcome.stop_reason !== "error" || outcome.usage) return outcome;
      return void this.screen.aside(is_declined ? style("dim", "Declined.") : describe_finish(outcome), "");
    });
  }

  #open(): Promise<Conversation> {
    this.#conversation ??= open_conversation(this.#host, this.#flags, this.#output).catch((error) => {
      this.#conversation = undefined;
      throw error;
    });
    return this.#conversation;
  }

  /** Messages that join a turn end with it, and only the last of them reports how it ended. */
  async #work(task: () => Promise<Outcome | undefined>): Promise<void> {
    this.#under_way++;
    this.screen.busy = true;
    const outcome = await task().catch((error) => void this.screen.lines(describe_error(error), ""));
    void this.read_commands();
    if (--this.#under_way > 0) return;
    this.screen.busy = false;
    // Work that waits for the user is kept when they leave, though its turn reports a stop.
    if (outcome && !this.#has_left) this.screen.lines(describe_finish(outcome), "");
  }

  #cancel(key: "ctrl-c" | "escape"): void {
    if (this.#under_way === 0) return void (key === "ctrl-c" && this.screen.close());
    this.screen.status("Stopping");
    this.#conversation?.then((open) => open.stop()).catch((error) => this.screen.lines(describe_error(error)));
  }

  async #command(name: string, argument: string): Promise<void> {
    const say = (text: string) => this.screen.aside(style("dim", text), "");
    switch (name) {
      case "exit":
      case "quit":
        return this.screen.close();
      case "new": {
        if (this.#under_way > 0) return say("A turn is under way. Stop it first, with Esc.");
        const old = this.#conversation;
        this.#conversation = undefined;
        this.#flags = { ...this.#flags, continue: false, session: undefined };
        await (await old)?.close();
        this.screen.unpin_all();
        return say("The next message starts a new session.");
      }
      case "tools": {
        const { agent, workspace } = this.#host.agent();
        const tools = await agent.list_tools({ workspace });
        return say(table(tools.map((tool) => [tool.name, describe_tool(tool, 56)])));
      }
      case "compact":
        if (this.#flags.group) return say("A group's members compact their histories by themselves.");
        if (!this.#conversation) return say("There is no history yet.");
        return this.#work(async () => void (await (await this.#open()).compact?.()));
      case "model":
        if (this.#flags.group) return say("Each member of a group has its own model.");
        await (await this.#open()).set_model?.(argument);
        this.#flags = { ...this.#flags, model: undefined };
        return say(`The model is ${one_line(argument, 200)} from the next step on.`);
      case "panels": {
        const lines = this.screen.pinned("panel");
        return lines.length > 0 ? this.screen.aside(...lines, "") : say("No plugin shows a panel.");
      }
      case "decline":
        return say("Nothing is being asked.");
      default:
        await this.read_commands();
        return say(help(this.#commands));
    }
  }
}
