import {
  type ApprovalAnswer,
  base64_to_text,
  type Metadata,
  type PromptOptions,
  type Query,
  type QueryPart,
  type QuestionAnswer,
  type SessionContext,
  TEXT_MEDIA,
  type TurnLimits,
  text_to_base64,
  to_base64,
  type UserPart,
  value_json,
} from "@downcity/plugin-api";
import { APPROVAL_KEYS, abortable, byte_length, copy_plain, QUESTION_KEYS, unique_id } from "@downcity/support";
import {
  check_optional_text,
  invalid_option,
  is_object,
  number_option,
  refuse_unknown,
  text_option,
  unless_failed,
} from "@downcity/workspace/checks";
import { checksum, DowncityError, type JsonSchema } from "@downcity/workspace/protocol";
import type { Contexts } from "../tools/context.ts";
import type { SessionHost } from "./context.ts";

/** A prompt, checked and fit to store. */
export interface Input {
  id: string;
  content: UserPart[];
  output?: JsonSchema | undefined;
  limits?: TurnLimits | undefined;
  metadata?: Metadata | undefined;
  checksum?: string | undefined;
  plugin?: string | undefined;
  replaces?: string | undefined;
  /** It stops the unfinished turns, and does not join one. */
  interrupts?: boolean | undefined;
}

const MAX_METADATA_BYTES = 64_000;

type PromptHost = Pick<SessionHost, "redactor"> & { readonly settings: { readonly max_prompt_bytes: number } };

export function read_prompt(options: PromptOptions, host: PromptHost): Input {
  if (!is_object(options)) throw invalid_option("prompt", "an object such as { query }", options);
  refuse_unknown("prompt()", options, ["query", "output", "signal", "limits", "metadata", "id", "replaces"]);
  const { query, limits, metadata, id = unique_id(), replaces } = options;
  check_optional_text("replaces", replaces);
  const input = { id: text_option("id", id), content: read_query(query, host), limits: read_limits(limits), replaces };
  return metadata === undefined ? input : { ...input, metadata: read_metadata(metadata, host) };
}

/** Of an attachment, only the length and the end count. */
export function checksum_of(content: readonly UserPart[]): string {
  const text = content.map((part) => (part.type === "text" ? part.text : part.data.length + part.data.slice(-4096)));
  return `${checksum(text.join("\0")).toString(16).padStart(4, "0")}-${text.join("").length}`;
}

export function prompt_conflict(id: string): DowncityError {
  return new DowncityError("PROMPT_CONFLICT", `Prompt "${id}" was sent before with another query. Use a new id.`);
}

function read_metadata(metadata: Metadata, { redactor }: PromptHost): Metadata {
  const copy = is_object(metadata) && JSON.parse(value_json("metadata", metadata, MAX_METADATA_BYTES));
  if (!is_object(copy)) throw invalid_option("metadata", "an object of JSON values", metadata, { secret: true });
  check_optional_text("metadata.user", copy.user);
  return redactor.json(copy) as Metadata;
}

/** The content of a prompt as the `before_prompt` hooks leave it. `plugin` is the one that made the prompt, if any did. */
export async function review_prompt(host: PromptHost, contexts: Contexts<SessionContext>, { content, plugin }: Input) {
  let rejection: DowncityError | undefined;
  const hooks = contexts.snapshot.toolset.hooks.call("before_prompt", async (before_prompt, reviewer) => {
    if (rejection) return;
    const query = content.length === 1 && content[0]?.type === "text" ? content[0].text : copy_plain(content);
    const result: { query?: Query; reject?: string } =
      (await before_prompt({ query, plugin }, contexts.of(reviewer))) ?? {};
    if (result.reject !== undefined)
      rejection = new DowncityError(
        "PROMPT_REJECTED",
        `Plugin "${reviewer.name}" rejected the prompt: ${result.reject}`,
      );
    else if (result.query !== undefined) content = read_query(result.query, host);
  });
  await abortable(hooks, contexts.origin.signal);
  if (rejection) throw rejection;
  return content;
}

function read_query(query: Query, host: PromptHost): UserPart[] {
  const parts: readonly QueryPart[] = typeof query === "string" ? [{ type: "text", text: query }] : query;
  if (!Array.isArray(parts)) throw invalid_option("query", "text or an array of parts", query);

  const { max_prompt_bytes } = host.settings;
  const size = parts.reduce((sum, part) => sum + size_of(part), 0);
  if (size > max_prompt_bytes) {
    const remedy = "Put the content in a file of the Workspace, or raise max_prompt_bytes.";
    throw new DowncityError(
      "PROMPT_TOO_LARGE",
      `The prompt is ${size} bytes, over the ${max_prompt_bytes} allowed. ${remedy}`,
    );
  }
  const content = parts.map((part) => read_part(part, host)).filter((part) => part.type !== "text" || part.text.trim());
  if (content.length === 0) throw invalid_option("query", "text that is not blank, or parts", query);
  return content;
}

function size_of(part: QueryPart): number {
  const values = Object.values(Object(part)).filter((value) => value !== part?.type);
  return values.reduce<number>(
    (sum, it) => sum + (typeof it === "string" ? byte_length(it) : (Object(it).length ?? 0)),
    0,
  );
}

function read_part(part: QueryPart, { redactor }: PromptHost): UserPart {
  if (part?.type === "text" && typeof part.text === "string") return { type: "text", text: redactor.text(part.text) };
  if (part?.type !== "image" && part?.type !== "file") {
    throw invalid_option("query part", "{ type: 'text', text } or { type: 'image' | 'file', data, media_type }", part);
  }
  refuse_unknown("A part of a query", part, ["type", "data", "media_type", "name"]);
  const { media_type } = part;
  if (!/^[\w.+-]+\/[\w.+-]+/.test(media_type)) throw invalid_option("media_type", "such as image/png", media_type);
  const data = part.data instanceof Uint8Array ? to_base64(part.data) : part.data;
  const name = "name" in part ? part.name && redactor.text(part.name) : undefined;
  const refuse = (fault: string) =>
    new DowncityError("INVALID_OPTION", `The attachment${name ? ` "${name}"` : ""} ${fault}`);
  if (data === "") throw refuse("is empty. Leave it out.");
  if (typeof data !== "string" || data.length % 4 === 1 || !/^[A-Za-z0-9+/]+={0,2}$/.test(data))
    throw invalid_option("data", "bytes or base64", part.data);
  if (part.type === "image") return { type: "image", data, media_type };
  const text = TEXT_MEDIA.test(media_type) ? unless_failed(() => base64_to_text(data, { fatal: true })) : "";
  if (text === undefined) throw refuse("is not UTF-8 text. Save it as UTF-8.");
  const hidden = redactor.hide(text);
  return { type: "file", data: hidden === text ? data : text_to_base64(hidden), media_type, name };
}

function read_limits(limits: TurnLimits | undefined): TurnLimits | undefined {
  if (limits === undefined) return undefined;
  if (!is_object(limits)) throw invalid_option("limits", "an object", limits);
  refuse_unknown("`limits`", limits, ["steps", "tokens", "ms", "cost_usd"]);
  const given = Object.entries(limits).filter(([, value]) => value !== undefined);
  // JSON has no Infinity.
  const finite = given.map(([key, value]) => [
    key,
    Math.min(number_option(`limits.${key}`, value, key === "cost_usd" ? 0 : 1), Number.MAX_SAFE_INTEGER),
  ]);
  return given.length > 0 ? Object.fromEntries(finite) : undefined;
}

export function check_response(answer: ApprovalAnswer): void {
  refuse_unknown("respond()", answer, ["approval_id", "approved", "reason", "always", ...APPROVAL_KEYS]);
  text_option("approval_id", answer.approval_id);
  check_optional_text("reason", answer.reason);
  if (typeof answer.approved !== "boolean") throw invalid_option("approved", "true or false", answer.approved);
  if (typeof (answer.always ?? false) !== "boolean") throw invalid_option("always", "true or false", answer.always);
}

/** The answer's value, which is undefined if it declines. */
export function read_question_answer(answer: QuestionAnswer): unknown {
  refuse_unknown("answer()", answer, ["question_id", "value", "declined", "reason", ...QUESTION_KEYS]);
  text_option("question_id", answer.question_id);
  const { value, declined, reason } = answer as { value?: unknown; declined?: unknown; reason?: unknown };
  check_optional_text("reason", reason);
  if ((value === undefined) === (declined === true)) return value;
  throw invalid_option("answer", "an object with either a `value`, or `declined: true`", answer);
}
