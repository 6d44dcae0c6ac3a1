import type { PromptOptions, Session, SessionEvent, Turn } from "@downcity/plugin-api";
import { finish_all, ignore } from "@downcity/support";
import type { SessionJournal } from "../history/journal.ts";
import type { AnswerRecord, CommandCall, RequestRecord } from "../history/records.ts";
import type { SessionState } from "../history/state.ts";
import type { Asker } from "../tools/questions.ts";
import type { SessionFamily, SessionLink } from "../turn/context.ts";
import type { Command } from "./writer.ts";

export interface OwnSession extends Session {
  /** A prompt that this plugin's command made. */
  prompt_for(plugin: string, options: PromptOptions): Promise<Turn | undefined>;
}

/** A session's controller, as its own parts and its relatives see it. */
export interface Controller {
  readonly journal: SessionJournal;
  readonly outside: AbortSignal;
  readonly link: SessionLink & {
    readonly family: Family;
    readonly session: OwnSession;
    asker(command: CommandCall, has_acted: () => boolean): Asker;
  };
  refresh(): Promise<void>;
  command(make: () => Command): Promise<unknown>;
  send(command: Command): Promise<unknown>;
  stop(): Promise<void>;
  close(): Promise<void>;
}

/** A session's parent and children. Each has a log of its own, and a child reports to its parent's. */
export class Family implements SessionFamily {
  readonly #own: Controller;
  readonly #find: (id: string) => Controller;
  #parent: Controller | undefined;
  #reported: { summary: string; stored: Promise<unknown> } | undefined;

  constructor(own: Controller, find: (id: string) => Controller) {
    this.#own = own;
    this.#find = find;
  }

  get parent(): Controller | undefined {
    const id = this.#own.journal.state.header?.parent;
    if (id !== undefined) this.#parent ??= this.#find(id);
    return id === undefined ? undefined : this.#parent;
  }

  get lineage(): SessionState[] {
    return [this.#own.journal.state, ...(this.parent?.link.family.lineage ?? [])];
  }

  get root_id(): string {
    return this.parent?.link.family.root_id ?? this.#own.journal.id;
  }

  /** Whether this process writes the log of each child that is at work. */
  get writes_children(): boolean[] {
    return this.#busy_children().map(({ journal }) => journal.log.writer !== undefined);
  }

  async load(): Promise<void> {
    await this.parent?.refresh();
    await this.parent?.link.family.load();
  }

  async report(): Promise<void> {
    const { parent } = this;
    if (!parent) return;
    const { id, state } = this.#own.journal;
    const totals = { busy: state.unfinished_turns().length > 0, steps: state.steps, usage: state.usage };
    const pending = state.requests.pending();
    const summary = JSON.stringify([totals, pending.map((entry) => entry.id)]);
    if (summary !== this.#reported?.summary) {
      const requests = pending.map(({ request }) => as_childs(request, id));
      const stored = parent.send({
        type: "report",
        child: { type: "child", id, count: state.count, ...totals },
        requests,
      });
      this.#reported = { summary, stored };
      stored.catch(() => (this.#reported = undefined));
    }
    await this.#reported.stored;
    await parent.link.family.report();
  }

  /** Passes an event on to the listeners of each ancestor. */
  tell_parent(event: SessionEvent): void {
    const { parent } = this;
    if (!parent) return;
    const address = { session_id: parent.journal.id, turn_id: parent.journal.state.turn?.id ?? "" };
    const wrapped = { type: "child", child_id: event.session_id, event, ...address } as const;
    parent.journal.emit_live(wrapped, false);
    parent.link.family.tell_parent(wrapped);
  }

  forward(child_id: string, answer: AnswerRecord): Promise<unknown> {
    return this.#find(child_id).command(() => ({ type: "respond", answer }));
  }

  async stop_children(): Promise<void> {
    await Promise.all(this.#busy_children().map((child) => child.stop().catch(ignore)));
  }

  close_children(): Promise<void> {
    return finish_all(this.#busy_children().map((child) => child.close()));
  }

  #busy_children(): Controller[] {
    return [...this.#own.journal.state.children.values()].filter(({ busy }) => busy).map(({ id }) => this.#find(id));
  }
}

function as_childs(request: RequestRecord, child_id: string): RequestRecord {
  return request.type === "approval"
    ? { type: "approval", approval: { ...request.approval, child_id }, asked_by: "" }
    : { type: "question", question: { ...request.question, child_id }, asked_by: "" };
}
