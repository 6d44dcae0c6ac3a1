import type { Host } from "@downcity/agent/config";
import type { Approval } from "@downcity/plugin-api";
import type { Conversation, TalkFlags } from "../talk/conversation.ts";
import { open_conversation } from "../talk/open.ts";
import { describe_error } from "../terminal/execute.ts";
import { style } from "../terminal/output.ts";
import { one_line, table } from "../terminal/text.ts";
import { describe_approval } from "../view/tools.ts";
import { describe_finish, type Outcome } from "../view/turn.ts";
import { Screen } from "./screen.ts";

const COMMAND = /^\/([a-z]+)(?: +(.*))?$/;
const HELP = [
  ["/new", "start another session"],
  ["/model <provider/id>", "switch this session's model"],
  ["/compact", "summarise the older history"],
  ["/tools", "list the tools"],
  ["/exit", "leave (so do Ctrl-D, and Ctrl-C when idle)"],
  ["Esc, Ctrl-C", "stop the turn"],
  ["\\ then Enter", "go on to another line"],
];

/** The terminal chat: handles messages, slash commands and approvals. */
export class Chat {
  readonly screen: Screen;
  readonly #host: Host;
  readonly #ended = Promise.withResolvers<void>();
  readonly #always = new Set<string>();
  #flags: TalkFlags;
  /** Opened at the first message, so that a chat with none stores no session. */
  #conversation: Promise<Conversation> | undefined;
  #under_way = 0;
  #stops = 0;
  #approvals: Promise<unknown> = Promise.resolve();

  constructor(host: Host, flags: TalkFlags) {
    this.#host = host;
    this.#flags = flags;
    this.screen = new Screen({
      on_line: (text) => this.enter(text),
      on_cancel: (key) => this.#cancel(key),
      on_close: () => this.#ended.resolve(),
    });
  }

  /** Resolves when the user leaves, with the session's id if there is one. */
  async ended(): Promise<string | undefined> {
    await this.#ended.promise;
    return (await this.#conversation?.catch(() => undefined))?.id;
  }

  async resume(): Promise<void> {
    const conversation = await this.#open();
    await conversation.recap();
    this.screen.lines("");
    void this.#work(() => conversation.resume());
  }

  enter(text: string): void {
    const [, name, argument = ""] = COMMAND.exec(text) ?? [];
    if (name) return void this.#command(name, argument).catch((error) => this.screen.aside(describe_error(error)));
    const when = this.#flags.group ? "the group sees this in its next round" : "the model sees this at its next step";
    this.screen.aside(this.#under_way > 0 ? style("dim", `  (${when})`) : "");
    void this.#work(async () => (await this.#open()).send(text));
  }

  /** Asks for one approval at a time. If the user stops the turn or exits first, the promise never settles. */
  approve(approval: Approval, member?: string): Promise<boolean> {
    const stops = this.#stops;
    const asked = this.#approvals.then(() => (stops === this.#stops ? this.#ask(approval, member) : undefined));
    this.#approvals = asked;
    return asked.then((approved) => approved ?? new Promise<boolean>(() => {}));
  }

  async #ask(approval: Approval, member?: string): Promise<boolean | undefined> {
    if (this.#always.has(approval.name)) return true;
    this.screen.lines(...describe_approval(approval, member));
    let answer: string | undefined = "";
    while (answer === "" || COMMAND.test(answer ?? "")) {
      if (answer) this.enter(answer);
      answer = await this.screen.ask("Allow? y(es), n(o), a(lways), or say what to do instead:");
    }
    if (answer === undefined) return undefined;
    if (/^a(lways)?$/i.test(answer)) this.#always.add(approval.name);
    if (/^(y(es)?|a(lways)?)$/i.test(answer)) return true;
    if (!/^no?$/i.test(answer)) this.enter(answer);
    return false;
  }

  #open(): Promise<Conversation> {
    this.#conversation ??= open_conversation(this.#host, this.#flags, { display: this.screen }).catch((error) => {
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
    if (--this.#under_way > 0) return;
    this.screen.busy = false;
    if (outcome) this.screen.lines(describe_finish(outcome), "");
  }

  #cancel(key: "ctrl-c" | "escape"): void {
    if (this.#under_way === 0) return void (key === "ctrl-c" && this.screen.close());
    this.#stops++;
    this.screen.withdraw_questions();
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
        return say("The next message starts a new session.");
      }
      case "tools": {
        const { agent, workspace } = this.#host.agent();
        const tools = await agent.list_tools({ workspace });
        return say(table(tools.map((tool) => [tool.name, one_line(tool.description, 56)])));
      }
      case "compact":
        if (this.#flags.group) return say("A group's members compact their histories by themselves.");
        if (!this.#conversation) return say("There is no history yet.");
        return this.#work(async () => void (await (await this.#open()).compact?.()));
      case "model":
        if (this.#flags.group) return say("Each member of a group has its own model.");
        await (await this.#open()).set_model?.(argument);
        return say(`The model is ${one_line(argument, 200)} from the next step on.`);
      default:
        return say(table(HELP));
    }
  }
}
