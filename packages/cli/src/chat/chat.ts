import { setTimeout as delay } from "node:timers/promises";
import type { Host } from "@downcity/agent/config";
import { modes_of, parse_command, type QueryPart } from "@downcity/plugin-api";
import { Queue } from "@downcity/workspace/async";
import type { ToolDisplays } from "../host/displays.ts";
import { type CommandCall, find_command, type ListedCommand, list_commands } from "../talk/commands.ts";
import { flags_for, run_command, type TalkFlags } from "../talk/conversation.ts";
import type { Requests } from "../talk/requests.ts";
import { describe_error } from "../terminal/execute.ts";
import { style } from "../terminal/output.ts";
import { one_line } from "../terminal/text.ts";
import { describe_prompt } from "../view/messages.ts";
import { describe_tool } from "../view/tools.ts";
import { describe_finish, type Outcome } from "../view/turn.ts";
import { model_choices, session_choices } from "./choices.ts";
import { BUILT_IN, help, listing } from "./commands.ts";
import { CurrentSession } from "./current-session.ts";
import { draw_footer } from "./footer.ts";
import { Composer } from "./input/composer.ts";
import type { Controller, Screen } from "./screen/screen.ts";
import { load_highlighter } from "./transcript/highlight.ts";
import { Transcript } from "./transcript/transcript.ts";
import { type CallContext, read_mentions, run_line } from "./user-calls.ts";

/** The longest that a line waits for the command before it, which may be asking a question or running a turn. */
const COMMAND_WAIT_MS = 3000;

/** The terminal chat: handles messages, commands and `!command`. */
export class Chat implements Controller {
  readonly #host: Host;
  readonly #screen: Screen;
  readonly #transcript: Transcript;
  readonly #composer: Composer;
  readonly #session: CurrentSession;
  /** Lines take effect in order, so that a message typed after `/plan` cannot overtake it. */
  readonly #lines = new Queue();
  readonly #footer_timer = setTimeout(() => this.#screen.redraw(), 1000).unref();
  /** The plugins' commands, as last read. */
  #commands: ListedCommand[] = [];
  /** The `!commands` that the model will be told of with the next message. */
  readonly #ran: { line: string; part: QueryPart }[] = [];
  /** Stops the calls that the user makes. */
  #stopping = new AbortController();
  #under_way = 0;

  readonly shortcuts = {
    "ctrl+o": () => this.#transcript.expand(),
    "ctrl+v": () => this.#report(this.#composer.paste_clipboard()),
    "ctrl+g": () => this.#report(this.#composer.edit_outside()),
    "shift+tab": () => this.#report(this.#lines.run(() => this.#next_mode())),
  };

  constructor(host: Host, flags: TalkFlags, screen: Screen, parts: { tools: ToolDisplays; requests: Requests }) {
    const { agent, workspace } = host.agent();
    const title_of = async (id: string) => (await (await agent.sessions.get(id, { workspace })).info()).title;
    this.#host = host;
    this.#screen = screen;
    this.#composer = new Composer(screen, workspace, () => [...BUILT_IN, ...this.#commands]);
    this.#transcript = new Transcript(screen, (id) => title_of(id).catch(() => undefined));
    this.#session = new CurrentSession(host, flags, { display: this.#transcript, ...parts }, () => screen.redraw());
  }

  async start(): Promise<void> {
    const { flags } = this.#session;
    await Promise.all([this.read_commands(), this.#composer.load_history()]);
    if (flags.continue || flags.session) await this.#resume();
    this.#screen.control_with(this);
  }

  /** Returns the flags that carry the session on, if there is one. */
  async end(): Promise<string | undefined> {
    const conversation = await this.#session.if_open();
    this.#transcript.lines();
    this.#transcript.busy = false;
    this.#forget_ran();
    await this.#composer.save_history(conversation);
    return conversation && flags_for(conversation.id, this.#session.flags);
  }

  /** Plugins can change their commands at any time. If they cannot be read, the old list stays. */
  async read_commands(): Promise<void> {
    const reserved = BUILT_IN.map(({ name }) => name);
    this.#commands = await list_commands(this.#host, this.#session.flags, reserved).catch(() => this.#commands);
  }

  is_command(line: string): boolean {
    return is_shell_line(line) || parse_command(line, [...BUILT_IN, ...this.#commands]) !== undefined;
  }

  on_line(text: string): void {
    this.#screen.input.remember(text);
    this.#transcript.aside(...describe_prompt(text));
    this.#report(this.#lines.run(() => this.#enter(text)));
  }

  stop(): boolean {
    if (this.#under_way === 0) return false;
    this.#transcript.status("Stopping");
    this.#stopping.abort();
    this.#stopping = new AbortController();
    this.#session.output.requests.withdraw_others();
    this.#report(this.#session.if_open().then((open) => open?.stop()));
    return true;
  }

  draw_work(width: number, height: number, is_asking: boolean): string[] {
    return this.#transcript.draw(width, height, is_asking);
  }

  draw_footer(width: number): string[] {
    const { flags, facts, model, subagents } = this.#session;
    const { current, status } = this.#modes();
    const others = this.#transcript.statuses().filter((each) => each !== status);
    const shell_sessions = [...this.#host.agents.values()].flatMap(({ workspace }) => workspace.shell_sessions());
    // No event reports a shell session that ends by itself, so the footer is redrawn on a timer.
    if (shell_sessions.length > 0) this.#footer_timer.refresh();
    const footer = {
      ...facts,
      model: flags.group ? [...this.#host.agents.keys()].join(", ") : model,
      mode: current?.mode,
      statuses: others.map(({ member, markdown }) => (member ? `${member}: ${markdown}` : markdown)),
      subagents: subagents.size,
      shell_sessions,
    };
    return draw_footer(footer, width);
  }

  /** Resolves when the next line may follow. */
  async #enter(text: string): Promise<void> {
    if (this.#screen.is_closed) return;
    const own = parse_command(text, BUILT_IN);
    if (own) {
      this.#composer.keep(`/${own.name}`);
      return this.#built_in(own.name, own.args);
    }
    if (is_shell_line(text)) return this.#run_line(text);
    if (text.startsWith("/")) await this.read_commands();
    const call = find_command(text, this.#commands);
    if (!call) return this.#send(text);
    this.#composer.keep(`/${call.command.name}`);
    if (call.args) this.#composer.keep(text, call.args);
    return this.#run_command(call);
  }

  async #send(text: string): Promise<void> {
    const { group } = this.#session.flags;
    const when = group ? "the group sees this in its next round" : "the model sees this at its next step";
    if (this.#under_way > 0) this.#transcript.aside(style("dim", `  (${when})`));
    const ran = this.#ran.splice(0);
    const context = this.#call_context();
    const ready = Promise.all([this.#session.open(), read_mentions(text, context)]);
    void this.#work(async () => {
      const [conversation, mentioned] = await ready;
      context.signal.throwIfAborted();
      for (const { line } of ran) this.#composer.keep(line, line.slice(1).trim());
      this.#composer.keep(text, text);
      setImmediate(load_highlighter);
      const attached = this.#composer.attachments.in(text);
      return conversation.send(text, [...ran.map(({ part }) => part), ...attached, ...mentioned]);
    });
    await Promise.allSettled([ready]);
  }

  #run_line(text: string): Promise<void> {
    const is_private = text.startsWith("!!");
    return this.#work_briefly(async () => {
      const part = await run_line(text.slice(is_private ? 2 : 1).trim(), this.#call_context());
      if (is_private) this.#composer.keep(text);
      else this.#ran.push({ line: text, part });
      return undefined;
    });
  }

  /** The model of another session is not told of them. */
  #forget_ran(): void {
    for (const { line } of this.#ran.splice(0)) this.#composer.keep(line);
  }

  #run_command(call: CommandCall): Promise<void> {
    return this.#work_briefly(async () => {
      const outcome = await run_command(await this.#session.open(), call, this.#session.output);
      if (outcome.success && outcome.command?.text && !outcome.usage) return undefined;
      // Other work may still be under way, and then only its end is reported.
      if (outcome.stop_reason !== "error" || outcome.usage) return outcome;
      const is_declined = outcome.error?.code === "QUESTION_DECLINED";
      return void this.#transcript.aside("", is_declined ? style("dim", "Declined.") : describe_finish(outcome));
    });
  }

  /** Messages that join a turn end with it, and only the last of them reports how it ended. Never rejects. */
  async #work(task: () => Promise<Outcome | undefined>): Promise<void> {
    const { signal } = this.#stopping;
    // Work that waits for the user is kept when they leave, though its turn reports a stop.
    const say = (line: string) => void (this.#screen.is_closed || this.#transcript.lines("", line));
    this.#under_way++;
    this.#transcript.busy = true;
    const outcome = await task().catch((error) =>
      say(signal.aborted ? style("yellow", "Stopped.") : describe_error(error)),
    );
    void this.read_commands();
    if (--this.#under_way > 0 || this.#screen.is_closed) return;
    this.#transcript.busy = false;
    if (outcome) say(describe_finish(outcome));
    await this.#composer.save_history(await this.#session.if_open());
  }

  #work_briefly(task: () => Promise<Outcome | undefined>): Promise<void> {
    return Promise.race([this.#work(task), delay(COMMAND_WAIT_MS, undefined, { ref: false })]);
  }

  #report(work: Promise<unknown>): void {
    work.catch((error) => this.#transcript.aside("", describe_error(error)));
  }

  async #resume(): Promise<void> {
    const conversation = await this.#session.open();
    this.#transcript.clear();
    await conversation.recap();
    void this.#session.read_facts();
    void this.#work(() => conversation.resume());
  }

  /** The session's modes. A Group has none, as each member has its own. */
  #modes() {
    return modes_of(this.#session.flags.group ? [] : this.#commands, this.#transcript.statuses());
  }

  async #next_mode(): Promise<void> {
    const { modes, current } = this.#modes();
    const next = modes[((current ? modes.indexOf(current) : -1) + 1) % modes.length];
    const command = this.#commands.find((each) => each === next);
    if (command) await this.#run_command({ command, args: "" });
  }

  #call_context(): CallContext {
    const { agent, workspace } = this.#host.agent();
    return { agent, workspace, transcript: this.#transcript, signal: this.#stopping.signal };
  }

  async #built_in(name: string, argument: string): Promise<void> {
    const [screen, session] = [this.#screen, this.#session];
    const print = (lines: string[]) => this.#transcript.aside("", ...lines);
    const say = (text: string) => print([style("dim", text)]);
    if ((name === "new" || name === "resume") && this.#under_way > 0)
      return say("A turn is under way. Stop it first, with Esc.");
    switch (name) {
      case "exit":
      case "quit":
        return screen.close();
      case "new":
        await session.switch_to(undefined);
        this.#forget_ran();
        this.#transcript.clear();
        return say("The next message starts a new session.");
      case "resume": {
        const current = (await session.if_open())?.id;
        const id = argument || (await screen.pick(await session_choices(this.#host, session.flags, current)));
        if (id === undefined || id === current) return;
        await session.switch_to(id);
        this.#forget_ran();
        return this.#resume();
      }
      case "model": {
        if (session.flags.group) return say("Each member of a group has its own model.");
        const model = argument || (await screen.pick(await model_choices(this.#host, session.model)));
        if (model === undefined) return;
        await session.set_model(model);
        return say(`The model is ${one_line(model, 200)} from the next step on.`);
      }
      case "compact": {
        if (session.flags.group) return say("A group's members compact their histories by themselves.");
        const conversation = await session.if_open();
        if (!conversation) return say("There is no history yet.");
        return void this.#work(async () => void (await conversation.compact?.(argument || undefined)));
      }
      case "attach":
        return screen.input.insert(this.#composer.attachments.add_file(argument));
      case "tools": {
        const { agent, workspace } = this.#host.agent();
        const rows = (await agent.list_tools({ workspace })).map((tool) => [tool.name, describe_tool(tool, 70)]);
        return print(listing(rows, screen.width));
      }
      case "panels": {
        const lines = this.#transcript.panels(screen.width);
        return lines.length > 0 ? print(lines) : say("No plugin shows a panel.");
      }
      case "decline":
        return say("Nothing is being asked.");
      default:
        await this.read_commands();
        return print(help(this.#commands, screen.width));
    }
  }
}

const is_shell_line = (line: string) => /^!!?\s*[^\s!]/.test(line);
