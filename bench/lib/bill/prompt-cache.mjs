// Counts a request's tokens and splits them by Anthropic's documented rules for prompt caching.
import { countTokens } from "gpt-tokenizer";

/** In input tokens. */
export const PRICES = { input: 1, read: 0.1, write_5m: 1.25, write_1h: 2, output: 5 };

const LIFETIMES = { "5m": 300, "1h": 3600 };
const MAX_MARKS = 4;
const LOOK_BACK = 20;
const MIN_CACHED_TOKENS = 1024;
/** For what frames a block, which Anthropic does not document. */
const BLOCK_TOKENS = 4;

export class RefusedRequest extends Error {}

const counts = new Map();

export function count_tokens(text) {
  if (!counts.has(text)) counts.set(text, countTokens(text, { disallowedSpecial: new Set() }));
  return counts.get(text);
}

export const as_blocks = (content = []) => (typeof content === "string" ? [{ type: "text", text: content }] : content);

const tool_text = ({ name, description, input_schema }) => JSON.stringify({ name, description, input_schema });

/** What the model reads of a block. A reference to a deferred tool stands for its definition. */
export function block_text(block, tools = []) {
  if (block.type === "text") return block.text;
  if (block.type === "tool_use") return `${block.name} ${JSON.stringify(block.input)}`;
  if (block.type === "tool_reference") return tool_text(tools.find(({ name }) => name === block.tool_name));
  if (block.type !== "tool_result") return JSON.stringify({ ...block, cache_control: undefined });
  return as_blocks(block.content)
    .map((inner) => block_text(inner, tools))
    .join("\n");
}

/** The prompt in the order that it is cached. Two blocks are the same if their `kind` and `text` are. */
function prompt_blocks({ model, tools = [], system, messages, tool_choice, thinking, cache_control }) {
  const entry = (place, block) => ({
    kind: `${place} ${block.type} ${block.id ?? block.tool_use_id} ${block.is_error ?? false}`,
    text: block_text(block, tools),
    mark: block.cache_control ?? as_blocks(block.type === "tool_result" ? block.content : []).at(-1)?.cache_control,
  });
  // A change to these settings loses the cached messages, and keeps the tools and the system prompt.
  const settings = JSON.stringify([tool_choice ?? { type: "auto" }, thinking ?? { type: "disabled" }]);
  const blocks = [
    ...tools
      .filter((tool) => !tool.defer_loading)
      .map((tool) => ({ kind: `${model} tool`, text: tool_text(tool), mark: tool.cache_control })),
    ...as_blocks(system).map((block) => entry(`${model} system`, block)),
    ...messages.flatMap(({ role, content }) =>
      as_blocks(content).map((block) => entry(`${model} ${settings} ${role}`, block)),
    ),
  ];
  blocks.at(-1).mark ??= cache_control;
  return blocks;
}

function marks_of(blocks) {
  const marks = blocks.flatMap(({ mark }, index) => (mark ? [{ index, ttl: mark.ttl ?? "5m" }] : []));
  if (marks.length > MAX_MARKS)
    throw new RefusedRequest(`A maximum of ${MAX_MARKS} blocks with cache_control may be provided.`);
  if (marks.some(({ ttl }, n) => ttl === "1h" && marks[n - 1]?.ttl === "5m"))
    throw new RefusedRequest("A cache_control block of 1h must not come after one of 5m.");
  return marks;
}

/** A tree of every prefix that was sent. A prefix is cached until its `expires`. */
export class PromptCache {
  #root = { tokens: 0, next: [] };

  /** Gives the request's input tokens by price, at `now` in seconds. */
  charge(request, now, window) {
    const blocks = prompt_blocks(request);
    const prefixes = this.#prefixes(blocks);
    const total = prefixes.at(-1).tokens;
    if (total > window) throw new RefusedRequest(`prompt is too long: ${total} tokens > ${window} maximum`);
    const marks = marks_of(blocks).filter(({ index }) => prefixes[index].tokens >= MIN_CACHED_TOKENS);

    let read = 0;
    for (const { index } of marks) {
      const in_reach = prefixes.slice(Math.max(0, index + 1 - LOOK_BACK), index + 1);
      const hit = in_reach.findLast(({ expires }) => expires > now);
      if (!hit) continue;
      hit.expires = now + hit.lifetime;
      read = Math.max(read, hit.tokens);
    }
    let [long_end, end] = [read, read];
    for (const { index, ttl } of marks) {
      const prefix = prefixes[index];
      if (!(prefix.expires > now)) Object.assign(prefix, { lifetime: LIFETIMES[ttl], expires: now + LIFETIMES[ttl] });
      end = Math.max(end, prefix.tokens);
      if (ttl === "1h") long_end = end;
    }
    return { input: total - end, read, write_1h: long_end - read, write_5m: end - long_end };
  }

  #prefixes(blocks) {
    let prefix = this.#root;
    return blocks.map(({ kind, text }) => {
      let longer = prefix.next.find((known) => known.kind === kind && known.text === text);
      if (!longer) {
        longer = { kind, text, tokens: prefix.tokens + count_tokens(text) + BLOCK_TOKENS, next: [] };
        prefix.next.push(longer);
      }
      prefix = longer;
      return prefix;
    });
  }
}
