import type { Agent, EnteredWorkspace } from "@downcity/host";
import {
  type AgentSession,
  type SessionController,
  SessionJournal,
  type SessionState,
  type SessionStore,
} from "@downcity/host/session";
import type { CommandResult, SessionEvent, Turn, TurnResult } from "@downcity/plugin-api";
import { logger_for, session_key } from "@downcity/records";
import { abortable, error_info, ignore, Queue } from "@downcity/support";
import { is_downcity_error, type StorageScope } from "@downcity/workspace/protocol";
import { new_message, notice, user_message } from "../chat/entries.ts";
import type { ChatJournal } from "../chat/journal.ts";
import type { ChatState, Round } from "../chat/state.ts";
import { type ChatContext, member_scope } from "../context.ts";
import type { Dispatch, GroupMessage } from "../types.ts";
import { briefing, MEMBER_INSTRUCTION } from "./briefing.ts";

interface OpenStore {
  readonly entered: EnteredWorkspace;
  readonly store: SessionStore;
  /** Held, so that taking the lease again reads only what is new in the log. */
  readonly controller: SessionController;
}

interface OpenSession {
  readonly session: AgentSession;
  readonly journal: SessionJournal;
}

/** Whether the member's open turn is from a round that ended without it, as when it was out of the Group. */
export function has_stale_turn(state: SessionState, round: Round | undefined): boolean {
  const turn_ids = (round ? [...round.interrupted, round.dispatch] : []).map(({ id }) => state.inputs.get(id));
  const [open] = state.unfinished_turns();
  return open !== undefined && !turn_ids.includes(open);
}

/** Adds the prompt of a member's command to the chat. */
export type Post = (message: GroupMessage) => Promise<void>;

/**
 * One member in one chat. It has an ordinary session, in the Group's storage, whose prompts have the ids of the
 * dispatches. After a crash, its own log therefore says which dispatches it was given and has answered.
 */
export class MemberSession {
  /** The turn under way. */
  turn: Turn | undefined;
  readonly agent: Agent;
  /** The member's log, for reading. That enters no Workspace and never takes the lease. */
  readonly stored: SessionJournal;
  readonly #context: ChatContext;
  readonly #journal: ChatJournal;
  readonly #scope: StorageScope;
  readonly #post: Post;
  readonly #reads = new Queue();
  readonly #openings = new Queue();
  readonly #dismissal = new AbortController();
  #opened: OpenStore | undefined;

  constructor(agent: Agent, context: ChatContext, journal: ChatJournal, post: Post) {
    this.agent = agent;
    this.#context = context;
    this.#journal = journal;
    this.#scope = member_scope(context, agent.id);
    this.#post = post;
    const audience = { logger: logger_for(context.log.write), shared: context.settings.storage.shared };
    this.stored = new SessionJournal(context.id, this.#scope, audience);
  }

  /** What the member adds to the round. Never rejects. On an abort it returns at once, and its turn goes on. */
  async answer(round: Round, halt: AbortSignal): Promise<GroupMessage[]> {
    const signal = AbortSignal.any([halt, this.#dismissal.signal]);
    const messages: GroupMessage[] = [];
    const { dispatch } = round;
    try {
      const own = await this.open(signal);
      const { session } = own;
      if (has_stale_turn(own.journal.state, round)) await session.stop();
      let answered = false;
      for (const earlier of round.interrupted) {
        const result = await this.#carry_on(own, earlier, signal);
        if (!result || result.stop_reason === "stopped") continue;
        answered = true;
        messages.push(...this.#messages(earlier, result));
      }
      if (!dispatch.member_ids.includes(this.agent.id)) return messages;

      const { state } = this.#journal;
      const last = state.dispatches.findLast(({ id }) => own.journal.state.inputs.has(id));
      const seen = this.#past_rejections(state, last ? state.seen_by(last) : 0);
      if (answered && (state.positions.get(round.request.id) ?? 0) < seen) return messages;
      const reader = {
        agent_id: this.agent.id,
        seen,
        context_window: (await abortable(session.context(), signal)).window,
      };
      const query = await briefing(this.#context.settings, this.#journal, round, reader);
      signal.throwIfAborted();
      // A `before_prompt` hook may be waiting for the user.
      const turn = await abortable(
        session.prompt({ id: dispatch.id, query, metadata: round.request.metadata }),
        signal,
      );
      messages.push(...this.#messages(dispatch, await this.#follow(turn, signal)));
    } catch (error) {
      messages.push(this.#failure(error_info(error), { dispatch_id: dispatch.id }));
    }
    return this.#dismissal.signal.aborted ? [] : messages;
  }

  /** Stops the member's turn, and returns what it had finished in this round. */
  async stop(round: Round): Promise<GroupMessage[]> {
    const own = await this.find().catch(ignore);
    if (!own) return [];
    await own.session.stop().catch(ignore);
    const { inputs, results } = own.journal.state;
    return [...round.interrupted, round.dispatch].flatMap((dispatch) => {
      const result = results.get(inputs.get(dispatch.id) ?? "");
      return result && result.stop_reason !== "stopped" ? this.#messages(dispatch, result) : [];
    });
  }

  /** The member's session, which is made if need be. */
  async open(signal = this.#context.signal): Promise<OpenSession & OpenStore> {
    const opened = await this.#enter(signal);
    const { store, controller } = opened;
    // A command and a round may both be the first.
    const options = { id: this.#context.id, user: this.#journal.state.header?.user, instruction: MEMBER_INSTRUCTION };
    const session = await this.#openings.run(async () => (await this.#get(store)) ?? store.create(options));
    this.#listen(controller);
    return { ...opened, session, journal: controller.journal };
  }

  /** Its Workspace instance, and the controller of its session, which need not exist yet. */
  enter(): Promise<OpenStore> {
    return this.#enter(this.#context.signal);
  }

  async command(command: { name: string; args?: string }, id: string): Promise<CommandResult> {
    return (await this.open()).session.command(command, id);
  }

  /** The state of its session, which is empty if it has none. */
  async state(): Promise<SessionState> {
    const journal = this.journal;
    if (journal?.log.writer) return journal.state;
    await this.read_stored();
    return this.stored.state;
  }

  async read_stored(): Promise<void> {
    await this.#reads.run(() => this.stored.catch_up());
  }

  /** Whether this process runs a turn of a child of the member's, which may outlast the member's own turn. */
  get has_children_running(): boolean {
    const { store, controller } = this.#opened ?? {};
    const children = controller?.journal.state.children.values() ?? [];
    return [...children].some(({ id, busy }) => busy && store?.controller(id).journal.log.writer !== undefined);
  }

  /** Undefined if the member has no session in this chat. */
  async find(): Promise<OpenSession | undefined> {
    // Entering can be slow, and must not hold up a stop or another member's approval when there is nothing to find.
    if (!this.#opened && !(await this.#scope.read(session_key(this.#context.id), { limit: 1 }))) return undefined;
    const { store, controller } = await this.#enter(this.#context.signal);
    const session = await this.#get(store);
    if (session) this.#listen(controller);
    return session && { session, journal: controller.journal };
  }

  /** Of the member's own session, while that is open here. */
  get journal(): SessionJournal | undefined {
    return this.#opened?.controller.journal;
  }

  /** Gives up the session's lease. Its turn stays open, for whoever next runs the chat to carry on. */
  async release(): Promise<void> {
    if (!this.#opened) return;
    const { store, controller } = this.#opened;
    if (controller.journal.listeners.has(this.#relay)) this.#catch_up(controller);
    store.hands_over = true;
    try {
      await store.close();
    } finally {
      // An Agent that leaves the Workspace stops the turn, since the round goes on without it.
      store.hands_over = false;
    }
  }

  /** The member has been taken out of the Group, and adds nothing to the round. */
  async dismiss(): Promise<void> {
    this.#dismissal.abort();
    await this.close();
  }

  async close(): Promise<void> {
    await this.release();
    const opened = this.#opened;
    this.#opened = undefined;
    await opened?.entered.close_store(opened.store);
  }

  async #enter(signal: AbortSignal): Promise<OpenStore> {
    if (this.#opened && !this.#opened.entered.signal.aborted) return this.#opened;
    const { workspaces, workspace } = this.#context;
    signal.throwIfAborted();
    const entered = await abortable(workspaces.enter(this.agent, workspace), signal);
    if (this.#opened?.entered !== entered) {
      const store = entered.open_store(this.#scope, this.#context.settings.storage.shared);
      store.chat = {
        position: () => this.#journal.state.messages.length,
        has_listeners: () => this.#journal.listeners.size > 0,
        prompt: async (options) => {
          await this.#post({ ...user_message(options, this.#context), agent_id: this.agent.id });
        },
      };
      this.#opened = { entered, store, controller: store.controller(this.#context.id) };
    }
    return this.#opened;
  }

  /** While this process is the chat's writer, it passes on the events between the member's turns. */
  #listen(controller: SessionController): void {
    if (!this.#journal.log.writer || controller.journal.listeners.has(this.#relay)) return;
    controller.listen(this.#relay);
    this.#catch_up(controller);
  }

  readonly #relay = (event: SessionEvent): void => {
    if (this.#journal.log.writer) this.#journal.member_events.tell_between_turns(this.agent.id, event);
  };

  #catch_up({ journal }: SessionController): void {
    if (this.#journal.listeners.size > 0) this.#journal.member_events.catch_up(this.agent.id, journal);
  }

  /** What a `before_prompt` hook rejected counts as seen. Sent again, it would have every later briefing rejected too. */
  #past_rejections(state: ChatState, seen: number): number {
    const rejection = state.messages
      .slice(seen)
      .findLast(({ agent_id, error }) => agent_id === this.agent.id && error?.code === "PROMPT_REJECTED");
    const dispatch = rejection && state.dispatches.findLast(({ id }) => id === rejection.dispatch_id);
    return dispatch ? Math.max(seen, state.seen_by(dispatch)) : seen;
  }

  #get(store: SessionStore): Promise<AgentSession | undefined> {
    return store.get(this.#context.id).catch((error) => {
      if (is_downcity_error(error, "SESSION_NOT_FOUND")) return undefined;
      throw error;
    });
  }

  /** The end of the turn that an interrupted dispatch began, if it began one. */
  async #carry_on(own: OpenSession, dispatch: Dispatch, signal: AbortSignal): Promise<TurnResult | undefined> {
    const turn_id = own.journal.state.inputs.get(dispatch.id);
    if (turn_id === undefined) return undefined;
    signal.throwIfAborted();
    const turn = own.journal.state.results.has(turn_id) ? undefined : await own.session.resume();
    return turn ? this.#follow(turn, signal) : own.journal.state.results.get(turn_id);
  }

  #follow(turn: Turn, signal: AbortSignal): Promise<TurnResult> {
    const relay = async () => {
      await this.#journal.member_events.tell(this.agent.id, turn);
      if (this.turn === turn) this.turn = undefined;
      return turn.finished;
    };
    this.turn = turn;
    return abortable(relay(), signal);
  }

  /** A blank reply is no message, and so triggers nobody. */
  #messages(dispatch: Dispatch, { success, stop_reason, text, error, turn_id }: TurnResult): GroupMessage[] {
    const origin = { dispatch_id: dispatch.id, turn_id };
    const said = success || stop_reason === "length" ? this.#context.redactor.text(text) : "";
    return [
      ...(said.trim() ? [new_message({ sender_type: "agent", sender_id: this.agent.id, text: said, ...origin })] : []),
      ...(success ? [] : [this.#failure(error ?? { code: "MODEL_ERROR", message: stop_reason }, origin)]),
    ];
  }

  #failure({ code, message }: { code: string; message: string }, origin: Partial<GroupMessage>): GroupMessage {
    const error = { code, message: this.#context.redactor.text(message) };
    const { id: agent_id, name } = this.agent;
    return notice(`${name} failed: ${error.message}`, { reason: "member_failed", agent_id, error, ...origin });
  }
}
