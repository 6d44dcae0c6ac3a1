import { Blobs, logger_for, RecentMessages } from "@downcity/records";
import { abortable, within } from "@downcity/support";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { notice } from "../chat/entries.ts";
import type { ChatState } from "../chat/state.ts";
import type { ChatContext } from "../context.ts";
import { member_info } from "../transcript.ts";
import type { Dispatch, DispatchDecision, DispatchInput, GroupMessage } from "../types.ts";
import { ask, type GroupModel } from "./model.ts";
import { decision_request } from "./request.ts";
import { select } from "./selection.ts";

/**
 * Decides on what is pending, and gives `dispatch` its outcome. It never rejects, and ends at once on an abort, even
 * if the strategy ignores the signal. The outcome then means nothing.
 */
export async function decide(
  context: ChatContext,
  state: ChatState,
  dispatch: Dispatch,
  signal: AbortSignal,
): Promise<{ dispatch: Dispatch; messages: GroupMessage[] }> {
  const dispatch_id = dispatch.id;
  try {
    const decision = await choose_with_addressed(context, state, signal);
    const { member_ids } = decision;
    const limit = member_ids.length > 0 && dispatch.trigger === "auto" ? relay_limit(context, state) : undefined;
    if (!limit) return { dispatch: { ...dispatch, status: "completed", member_ids, decision }, messages: [] };
    const messages = [notice(`${limit.text} Send a message to go on.`, { reason: limit.reason, dispatch_id })];
    return { dispatch: { ...dispatch, status: "limited", decision }, messages };
  } catch (thrown) {
    const code = is_downcity_error(thrown) ? thrown.code : "DISPATCH_FAILED";
    const error = { code, message: context.redactor.text(message_of(thrown)) };
    // What a decision model or a strategy says may name the account, which is not for a server's users to read.
    if (state.header?.user !== undefined && !signal.aborted) {
      logger_for(context.log.write).error(error.message, { session_id: context.id });
      error.message = "The server's log says why.";
    }
    const text = `The group could not choose who answers: ${error.message}`;
    const messages = [notice(text, { reason: "dispatch_failed", dispatch_id, error })];
    return { dispatch: { ...dispatch, status: "failed", error }, messages };
  }
}

/** A member always answers the prompt of its own command. If nothing else is pending, there is nothing to decide. */
async function choose_with_addressed(context: ChatContext, state: ChatState, signal: AbortSignal) {
  const is_member = (id: string | undefined) => context.settings.members.some((member) => member.id === id);
  const addressed = state.pending.flatMap(({ agent_id }) => (is_member(agent_id) ? (agent_id as string) : []));
  const has_others = addressed.length < state.pending.length;
  const decision = has_others ? checked(context, await choose_in_time(context, state, signal)) : { member_ids: [] };
  return { ...decision, member_ids: [...new Set([...decision.member_ids, ...addressed])] };
}

function choose_in_time(context: ChatContext, state: ChatState, signal: AbortSignal): Promise<DispatchDecision> {
  const ms = context.settings.decision_timeout_ms;
  const timeout = new AbortController();
  const chosen = choose(context, state, AbortSignal.any([signal, timeout.signal]));
  return within(ms, abortable(chosen, signal), () => {
    const message = `The decision took over ${ms} ms. Prompt again, or raise decision_timeout_ms.`;
    timeout.abort(new DowncityError("DISPATCH_TIMEOUT", message));
    throw timeout.signal.reason;
  });
}

async function choose(context: ChatContext, state: ChatState, abort_signal: AbortSignal): Promise<DispatchDecision> {
  const { settings } = context;
  const { trigger, messages } = state;
  if (!settings.dispatch_strategy) {
    const response = await ask(settings.model as GroupModel, decision_request(context, state), abort_signal);
    // A stale answer draws no random numbers.
    abort_signal.throwIfAborted();
    return select(settings, trigger, response);
  }
  const waiting = [...state.pending];
  const history = await new RecentMessages(new Blobs(context.scope, context.id)).load(messages);
  abort_signal.throwIfAborted();
  const input: DispatchInput = {
    group: { id: settings.id, name: settings.name, instruction: settings.instruction },
    trigger,
    members: settings.members.map(member_info),
    history,
    pending_messages: waiting.map(({ id }) => history[state.positions.get(id) ?? -1] as GroupMessage),
    abort_signal,
  };
  return settings.dispatch_strategy.decide_dispatch(input);
}

/** A copy that is fit to store. */
function checked({ settings, redactor }: ChatContext, decision: DispatchDecision): DispatchDecision {
  if (!Array.isArray(decision?.member_ids)) {
    throw new DowncityError("INVALID_DECISION", "`decide_dispatch` must return { member_ids }, an array of Agent ids.");
  }
  const known = settings.members.map((member) => member.id);
  for (const id of decision.member_ids) {
    if (known.includes(id)) continue;
    const message = `The strategy chose "${String(id)}", who is no member. Choose among: ${known.join(", ")}.`;
    throw new DowncityError("INVALID_DECISION", message);
  }
  return { ...(redactor.json(decision) as object), member_ids: [...new Set(decision.member_ids)] };
}

function relay_limit({ settings: { max_rounds } }: ChatContext, { relay }: ChatState) {
  if (relay.repeating) {
    return {
      reason: "repeated_content",
      text: "The chat stopped because the members were repeating themselves.",
    } as const;
  }
  if (relay.rounds < max_rounds) return undefined;
  return { reason: "max_rounds", text: `The chat stopped at its limit of ${max_rounds} rounds (max_rounds).` } as const;
}
