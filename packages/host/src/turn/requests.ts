// A session's approvals and questions. Each is a record, as is its answer, so a wait outlives the process.
import { abortable, ignore } from "@downcity/support";
import type { Redactor } from "@downcity/support/secrets";
import { DowncityError, type JsonValue, message_of } from "@downcity/workspace/protocol";
import { stopped } from "../history/endings.ts";
import type { SessionJournal } from "../history/journal.ts";
import {
  type AnswerRecord,
  type Asking,
  child_of,
  id_of,
  type RequestRecord,
  type SessionRecord,
} from "../history/records.ts";
import type { RequestState } from "../history/requests.ts";
import {
  type Asker,
  check_answer,
  decision_of,
  declined,
  not_approved,
  type OnApproval,
  type OnQuestion,
} from "../tools/questions.ts";

interface Callbacks {
  readonly on_approval?: OnApproval;
  readonly on_question?: OnQuestion;
}

/** How an asker reaches the session's writer. */
export interface RequestChannel {
  readonly journal: SessionJournal;
  readonly redactor: Redactor;
  /** Stores a request if it is new, and resolves once it is answered or withdrawn. */
  wait(request: RequestRecord, signal: AbortSignal): Promise<void>;
  store(record: SessionRecord): Promise<unknown>;
}

/**
 * The asker of one piece of work. What that work had asked before a restart, it takes up again, each request once.
 * `lapses` says that the work could not run again by now.
 */
export function session_asker(channel: RequestChannel, asking: () => Asking, lapses = () => false): Asker {
  const { journal, redactor } = channel;
  const used = new Set<string>();

  async function obtain(wanted: RequestRecord, signal: AbortSignal, again = false) {
    const lasts = Boolean(wanted.asked_by || wanted.command);
    const same = [...journal.state.requests.open.values()].filter(({ request }) => is_same(request, wanted));
    const earlier =
      (again && same.findLast(({ id }) => used.has(id))) || (lasts && same.find(({ id }) => !used.has(id)));
    const own = wanted.type === "approval" ? journal.state.calls.get(wanted.approval.call_id)?.approval : undefined;
    const request = own ?? (earlier ? earlier.request : wanted);
    used.add(id_of(request));
    await channel.wait(request, signal).catch(async (error) => {
      if (request.type === "question" && request.question.lapses)
        await channel.store({ type: "withdrawn", id: id_of(request) }).catch(ignore);
      throw error;
    });
    const answer = journal.state.requests.all.get(id_of(request))?.answer;
    if (!answer) throw stopped();
    return { request, answer };
  }

  return {
    async approve(call, signal, masked) {
      const approval = { approval_id: crypto.randomUUID(), ...call, ...(lapses() && { lapses: true }) };
      const { request, answer } = await obtain({ type: "approval", approval, ...asking(), masked }, signal);
      if (answer.type !== "decision" || !answer.approved) throw not_approved(call.name, answer.reason);
      // The approval of a nested call is spent here, so that it cannot serve again after a restart.
      if (request.type === "approval" && request.approval.call_id !== request.asked_by)
        await channel.store({ type: "call_start", call_id: request.approval.call_id });
      return answer.always && request.type === "approval" ? request.approval.always_allows : undefined;
    },
    async ask(asked, signal, again) {
      const question = { question_id: crypto.randomUUID(), ...asked, ...(lapses() && { lapses: true }) };
      const { answer } = await obtain({ type: "question", question, ...asking() }, signal, again);
      if (answer.type !== "answer" || answer.value === undefined) throw declined(asked, answer.reason);
      return redactor.unmask_input(answer.value, answer.masked) as JsonValue;
    },
  };
}

function is_same(a: RequestRecord, b: RequestRecord): boolean {
  const content = (request: RequestRecord) =>
    request.type === "question"
      ? JSON.stringify({ ...request.question, question_id: "" })
      : JSON.stringify([request.approval.name, request.approval.input, request.approval.child_id]);
  return a.asked_by === b.asked_by && a.command?.id === b.command?.id && content(a) === content(b);
}

/** The record of a question's answer. Throws if the value does not fit. */
export async function answer_record(request: RequestRecord, value: unknown, redactor: Redactor): Promise<AnswerRecord> {
  const record = { type: "answer", question_id: id_of(request) } as const;
  if (value === undefined || request.type !== "question") return record;
  const { input, masked } = redactor.mask_input(await check_answer(request.question, value));
  return { ...record, value: input, masked };
}

export function request_not_found(kind: RequestRecord["type"], id: string): DowncityError {
  return kind === "approval"
    ? new DowncityError("APPROVAL_NOT_FOUND", `No call waits for approval ${id}. See session.approvals().`)
    : new DowncityError(
        "QUESTION_NOT_FOUND",
        `Nothing waits for an answer to question ${id}. See session.questions().`,
      );
}

/** The part of `SessionFamily` that requests need. */
interface Family {
  readonly root_id: string;
  forward(child_id: string, answer: AnswerRecord): Promise<unknown>;
}

/** The writer's side: it stores requests, waits for their answers, and takes each answer once. */
export class Requests implements RequestChannel {
  readonly journal: SessionJournal;
  readonly redactor: Redactor;
  /** The ids of those that somebody waits for. */
  readonly awaited = new Set<string>();
  readonly #callbacks: Callbacks;
  readonly #family: Family;

  constructor(journal: SessionJournal, host: { settings: Callbacks; redactor: Redactor }, family: Family) {
    this.journal = journal;
    this.redactor = host.redactor;
    this.#callbacks = host.settings;
    this.#family = family;
  }

  store(record: SessionRecord): Promise<void> {
    return this.journal.commit([record]);
  }

  async wait(request: RequestRecord, signal: AbortSignal): Promise<void> {
    const { requests } = this.journal.state;
    const id = id_of(request);
    signal.throwIfAborted();
    this.awaited.add(id);
    try {
      if (!requests.all.has(id)) await this.store(request);
      const entry = requests.all.get(id) as RequestState;
      const failure = Promise.withResolvers<never>();
      if (requests.is_pending(entry)) this.#call_back(entry).catch(failure.reject);
      while (requests.is_pending(entry))
        await abortable(Promise.race([this.journal.next_commit(), failure.promise]), signal);
      await this.journal.log.sync();
    } finally {
      this.awaited.delete(id);
    }
  }

  /** Stores an answer, once. A child's request is the child's to settle. */
  async answer(answer: AnswerRecord): Promise<RequestState> {
    const { requests } = this.journal.state;
    const id = id_of(answer);
    const kind = answer.type === "decision" ? "approval" : "question";
    const entry = requests.all.get(id);
    if (entry?.request.type !== kind) throw request_not_found(kind, id);
    const child_id = child_of(entry.request);
    if (child_id) await this.#forward(entry, child_id, answer);
    else if (entry.answer) check_repeated(entry.answer, answer);
    else if (requests.is_pending(entry)) await this.journal.commit([answer], true);
    else throw request_not_found(kind, id);
    return entry;
  }

  async withdraw(entries: Iterable<RequestState>): Promise<void> {
    const open = [...entries].filter(({ id }) => this.journal.state.requests.open.has(id));
    if (open.length > 0) await this.journal.commit(open.map(({ id }) => ({ type: "withdrawn", id })));
  }

  async #forward(entry: RequestState, child_id: string, answer: AnswerRecord): Promise<void> {
    try {
      await this.#family.forward(child_id, answer);
    } catch (error) {
      if (/_(ANSWERED|NOT_FOUND|ARCHIVED)$/.test(Object(error).code)) await this.withdraw([entry]);
      throw error;
    }
    await this.withdraw([entry]);
  }

  /** A callback that fails refuses. */
  async #call_back(entry: RequestState): Promise<void> {
    const { request, id } = entry;
    const { on_approval, on_question } = this.#callbacks;
    const session_id = this.#family.root_id;
    const about = { session_id, ...(session_id !== this.journal.id && { child_id: this.journal.id }) };
    const failed = (name: string, cause: unknown) => `${name} failed: ${message_of(cause)}`;
    let answer: AnswerRecord;
    if (request.type === "approval" && on_approval) {
      const decision = await Promise.try(on_approval, { ...about, ...structuredClone(request.approval) }).then(
        decision_of,
        (cause) => ({ approved: false, reason: failed("on_approval", cause) }),
      );
      answer = { type: "decision", approval_id: id, ...decision };
    } else if (request.type === "question" && on_question) {
      answer = await Promise.try(on_question, { ...about, ...structuredClone(request.question) })
        .then((value) => answer_record(request, value, this.redactor))
        .catch((cause) => ({ type: "answer", question_id: id, reason: failed("on_question", cause) }));
    } else return;
    answer.reason &&= this.redactor.text(answer.reason);
    // The user may have answered first, or the asker may have ended.
    if (this.awaited.has(id) && this.journal.state.requests.is_pending(entry)) await this.answer(answer);
  }
}

function check_repeated(first: AnswerRecord, again: AnswerRecord): void {
  const given = (answer: AnswerRecord) => JSON.stringify(answer.type === "decision" ? answer.approved : answer.value);
  if (given(first) === given(again)) return;
  if (first.type === "answer")
    throw new DowncityError("QUESTION_ANSWERED", `Question ${first.question_id} has another answer, and that stands.`);
  const message = `Approval ${first.approval_id} was already ${first.approved ? "given" : "refused"}, and that stands.`;
  throw new DowncityError("APPROVAL_ANSWERED", message);
}
