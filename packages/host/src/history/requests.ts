import type { Approval, Question } from "@downcity/plugin-api";
import { type AnswerRecord, type CommandCall, child_of, id_of, type RequestRecord } from "./records.ts";

export interface RequestState {
  readonly id: string;
  readonly request: RequestRecord;
  /** The turn that waits for it. Empty if none does. */
  readonly turn_id: string;
  /** The id of the last message when it was asked. */
  readonly after: string | undefined;
  answer?: AnswerRecord;
}

/** Whether a command asked it, and can run again to take its answer. */
export function lasts_for_command(request: RequestRecord): request is RequestRecord & { command: CommandCall } {
  return request.command !== undefined && !(request.type === "approval" ? request.approval : request.question).lapses;
}

/** A session's approvals and questions: part of the fold of its log. */
export class RequestStates {
  readonly all = new Map<string, RequestState>();
  /** Those whose asker has not ended, and so waits for the answer or may ask again after a restart. */
  readonly open = new Map<string, RequestState>();

  add(request: RequestRecord, turn_id: string, after: string | undefined): void {
    const entry = { id: id_of(request), request, turn_id, after };
    this.all.set(entry.id, entry);
    this.open.set(entry.id, entry);
  }

  /** Nobody can use the answers to these any more. */
  end(has_ended: (request: RequestRecord) => boolean): void {
    for (const { id, request } of this.open.values()) if (has_ended(request)) this.open.delete(id);
  }

  is_pending(entry: RequestState): boolean {
    return !entry.answer && this.open.has(entry.id);
  }

  pending(): RequestState[] {
    return [...this.open.values()].filter((entry) => !entry.answer);
  }

  /** Whether the user has told this call something: an answer, or the reason for a denial. */
  has_words(call_id: string): boolean {
    const is_wordy = ({ request, answer }: RequestState) =>
      request.type === "question"
        ? answer && !request.question.lapses && !request.question.tool
        : answer?.reason !== undefined;
    return this.open.values().some((entry) => entry.request.asked_by === call_id && is_wordy(entry));
  }

  /** Those that nothing can take up again once the process that asked is gone. */
  transient(): RequestState[] {
    return this.pending().filter(
      ({ request }) => !request.asked_by && !lasts_for_command(request) && !child_of(request),
    );
  }

  /** The commands that have all their answers, and have yet to end. */
  answered_commands(): CommandCall[] {
    const waiting = new Set(this.pending().map(({ request }) => request.command?.id));
    return [...this.open.values()].flatMap(({ request }) =>
      lasts_for_command(request) && !waiting.has(request.command.id) ? request.command : [],
    );
  }

  approvals(): Approval[] {
    return this.pending().flatMap(({ request }) => (request.type === "approval" ? request.approval : []));
  }

  questions(): Question[] {
    return this.pending().flatMap(({ request }) => (request.type === "question" ? request.question : []));
  }
}
