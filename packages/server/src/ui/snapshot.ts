import type { RequestState } from "@downcity/host/session";
import type { Message, Shown, TurnResult, UserMessage } from "@downcity/plugin-api";
import type { RecentMessages } from "@downcity/records";
import { ignore } from "@downcity/support";
import type { Progress } from "../client/types.ts";
import type { OpenSession } from "../http/agents.ts";
import { catch_up, progress_of } from "../http/streams/progress.ts";

export type Asked = RequestState & { waiting: boolean };

/** The end of a session at one instant, with what lies beside its log loaded. */
export interface Snapshot {
  /** The index of the first of the messages. */
  start: number;
  messages: Message[];
  queued: UserMessage[];
  /** False for what a hook or the host told the model in the user's role. */
  is_prompt(message: Message): message is UserMessage;
  /** The approvals and questions, without those that a callback of the Agent's answers. */
  requests: Asked[];
  displays: Shown[];
  /** The ids of the calls that are running. */
  started: string[];
  progress: Progress;
  results: ReadonlyMap<string, TurnResult>;
}

/** From the prompt with this id on, or else the whole of it. */
export async function take_snapshot(opened: OpenSession, recent: RecentMessages, from?: string): Promise<Snapshot> {
  const { journal } = opened.controller;
  await catch_up(journal);
  const { state } = journal;
  const index = from === undefined ? 0 : state.messages.findLastIndex(({ id }) => id === from);
  const start = index < 0 ? state.messages.length : index;
  const stored = state.messages.slice(start);
  const ids = new Set<string | undefined>(stored.map(({ id }) => id));
  const { on_approval, on_question } = opened.store.host.settings;
  const requests = [...state.requests.all.values()]
    .filter((entry) => (entry.turn_id ? ids.has(entry.after) : state.requests.is_pending(entry)))
    .filter(({ request }) => !(request.type === "approval" ? on_approval : on_question))
    .map((entry) => ({ ...entry, waiting: state.requests.is_pending(entry) }));
  const now = {
    start,
    requests,
    is_prompt: (message: Message): message is UserMessage => message.role === "user" && state.inputs.has(message.id),
    displays: [...state.displays.values()],
    started: [...state.calls].flatMap(([call_id, { started }]) => (started ? call_id : [])),
    progress: progress_of(journal),
    results: new Map(
      stored.flatMap(({ turn_id }) =>
        state.results.has(turn_id) ? [[turn_id, state.results.get(turn_id) as TurnResult]] : [],
      ),
    ),
  };

  const loaded = await recent.load([...stored, ...state.waiting.map(({ message }) => message)]);
  for (const asked of requests) if (!asked.waiting) asked.answer = await answer_to(opened, asked);
  return { ...now, queued: loaded.splice(stored.length) as UserMessage[], messages: loaded };
}

const from_children = new WeakMap<RequestState["request"], RequestState["answer"]>();

/** Only the child's own log has the answer to a child's request. */
async function answer_to(opened: OpenSession, { id, request, answer }: RequestState): Promise<RequestState["answer"]> {
  const { child_id } = request.type === "approval" ? request.approval : request.question;
  if (!child_id) return answer;
  if (!from_children.has(request)) {
    const child = opened.store.controller(child_id);
    // The child may have been removed.
    await child.refresh().catch(ignore);
    const entry = child.journal.state.requests.all.get(id);
    from_children.set(request, entry && (await answer_to(opened, entry)));
  }
  return from_children.get(request);
}
