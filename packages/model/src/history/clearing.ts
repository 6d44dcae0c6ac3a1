// When old steps leave the request. A clearing makes every later request cheaper, but what follows the cleared steps has to
// be written to the provider's cache again. So it waits until the cache reads paid for those steps equal that cost. Whenever
// the session ends, that rule has cost at most twice what the best choice would have.
import type { Message, ToolMessage } from "@downcity/plugin-api";
import { estimate_tokens } from "@downcity/support";
import { message_tokens, parts_tokens } from "./context-usage.ts";
import { type Clearing, type Conversation, type Exchange, exchanges_at, first_whole } from "./conversation.ts";
import { fold_step, step_of } from "./folding.ts";

/** The latest steps are always whole. Hiding older results has been found to cost no solved tasks (arXiv 2508.21433). */
const RECENT_STEPS = 10;
/** A file that was read or written in these is still worked on. Holding it that long costs about what reading it again does. */
const WORKING_STEPS = 20;
/** Less than this is not worth the chance that the model has to read something again. */
const MIN_FREED = 2000;
/** Shares of the window. */
const MIN_FREED_WHEN_FULL = 0.1;
const CARRIED_SHARE = 0.15;

export interface CacheTerms {
  /** The prices of a token that is read from the cache and of one that is written to it, in any one unit. */
  readonly read: number;
  readonly write: number;
  readonly lifetime_ms: number;
}

export interface Circumstances {
  readonly cache: CacheTerms;
  readonly window: number;
  /** A compaction follows, unless the clearing makes room. */
  readonly is_full: boolean;
}

/** A reply with its results, or a prompt. */
interface Size {
  readonly tokens: number;
  /** Those that clearing it would free. */
  readonly saving: number;
}

const sizes = new WeakMap<Message, Size>();

/** Only between steps. Undefined if clearing does not pay yet. */
export function plan_clearing(conversation: Conversation, circumstances: Circumstances): Clearing | undefined {
  const { messages, clearings } = conversation;
  const { cache, window, is_full } = circumstances;
  const from = first_whole(conversation);
  let before = from;
  let steps = 0;
  let tokens = 0;
  let freed = 0;
  /** The tokens that requests have held since they could have been cleared. */
  let wasted = 0;
  const ages = new Map<number, number>();
  for (let index = messages.length - 1; index >= from; index--) {
    const { role } = messages[index] as Message;
    if (role === "tool") continue;
    const size = size_at(conversation, index);
    tokens += size.tokens;
    if (role === "user") continue;
    if (++steps === RECENT_STEPS) before = index;
    if (steps <= RECENT_STEPS) continue;
    ages.set(index, steps - RECENT_STEPS);
    freed += size.saving;
    wasted += size.saving * (steps - RECENT_STEPS);
  }

  const is_free = is_full || has_expired(conversation, cache);
  const least = is_full ? window * MIN_FREED_WHEN_FULL : MIN_FREED;
  const pays = () =>
    freed >= least && (is_free || wasted * cache.read >= (tokens - freed) * (cache.write - cache.read));
  if (!pays()) return undefined;

  const earlier = clearings.at(-1)?.carried ?? [];
  const carried = files_in_work(conversation, earlier, from, before, window * CARRIED_SHARE);
  for (const index of earlier) {
    tokens += exchange_tokens(conversation, index);
    freed += exchange_tokens(conversation, index);
  }
  for (const index of carried) {
    freed -= exchange_tokens(conversation, index);
    wasted -= exchange_tokens(conversation, index) * (ages.get(step_of(messages, index)) ?? 0);
  }
  return pays() ? { before, carried, freed: Math.round(freed) } : undefined;
}

/** Whether the provider has forgotten the last request by now. */
export function has_expired({ messages }: Conversation, cache: CacheTerms): boolean {
  return Date.now() - (messages.findLast(({ role }) => role === "assistant")?.at ?? 0) > cache.lifetime_ms;
}

function size_at(conversation: Conversation, index: number): Size {
  const { messages } = conversation;
  const message = messages[index] as Message;
  let size = sizes.get(message);
  if (size) return size;
  let tokens = message_tokens(conversation, message);
  let left = tokens;
  if (message.role === "assistant") {
    const fold = fold_step(conversation, index);
    left = estimate_tokens(fold.line) + parts_tokens(fold.message.content);
    for (const { result } of exchanges_at(messages, index)) {
      const result_tokens = result ? message_tokens(conversation, result) : 0;
      tokens += result_tokens;
      if (result && conversation.facts_of(result)?.pinned) left += result_tokens;
    }
  }
  size = { tokens, saving: tokens - left };
  sizes.set(message, size);
  return size;
}

/**
 * The results before `before`, of those that the request still holds, that tell what the files in work now contain: what
 * the model read of each, and what it wrote since.
 */
function files_in_work(
  conversation: Conversation,
  earlier: readonly number[],
  from: number,
  before: number,
  room: number,
) {
  const { messages } = conversation;
  let first_working = messages.length;
  for (let steps = 0; steps < WORKING_STEPS && first_working > 0; )
    if (messages[--first_working]?.role === "assistant") steps++;

  const held = [...earlier];
  for (let index = from; index < messages.length; index++) if (messages[index]?.role === "tool") held.push(index);
  /** Each file's results, the latest first. So is the order of the files. */
  const files = new Map<string, { index: number; is_read: boolean }[]>();
  for (const index of held.reverse()) {
    const { read, written, pinned } = conversation.facts_of(messages[index] as ToolMessage) ?? {};
    for (const path of pinned ? [] : Object.keys({ ...read, ...written })) {
      if (index > first_working && !files.has(path)) files.set(path, []);
      files.get(path)?.push({ index, is_read: read !== undefined });
    }
  }

  const carried = new Set<number>();
  for (const results of files.values()) {
    const reads = new Set<string>();
    const distinct = results.filter(({ index, is_read }) => {
      const input = is_read && JSON.stringify(exchange_at(messages, index).call.input);
      return input === false || (!reads.has(input) && reads.add(input));
    });
    const oldest_read = distinct.findLast(({ is_read }) => is_read)?.index ?? 0;
    const needed = distinct.map(({ index }) => index).filter((index) => index >= oldest_read && index < before);
    const tokens = needed.reduce((sum, index) => sum + exchange_tokens(conversation, index), 0);
    if (tokens > room) continue;
    room -= tokens;
    for (const index of needed) carried.add(index);
  }
  return [...carried].sort((a, b) => a - b);
}

function exchange_at(messages: readonly Message[], index: number): Exchange {
  return exchanges_at(messages, step_of(messages, index)).find(
    ({ result_index }) => result_index === index,
  ) as Exchange;
}

/** Of the result at `index` and its call. */
function exchange_tokens(conversation: Conversation, index: number): number {
  const { call, result } = exchange_at(conversation.messages, index);
  return parts_tokens([call]) + message_tokens(conversation, result as ToolMessage);
}
