import type { LanguageModelV4Message } from "@ai-sdk/provider";
import { attachment_info, image_info } from "@downcity/support";
import { READ_RESULT } from "../history/folding.ts";
import type { LanguageModel } from "../model.ts";
import { type ImageWays, ways_of } from "../ways.ts";
import { attachment_name } from "./name.ts";
import {
  attachments_in,
  data_of,
  holds_attachment,
  move_images,
  type PromptPart,
  replace_attachments,
  text_part,
  with_data,
} from "./parts.ts";
import { type Image, scale_image } from "./scale.ts";

/** The values that lie beside a session's log. */
export interface AttachmentStore {
  find(id: string): Promise<unknown>;
  keep(id: string, value: unknown): Promise<void>;
}

/** An attachment, however often the prompt holds it. */
interface Attachment {
  readonly data: string;
  readonly id: string | undefined;
  /** It is an image that is too large, or of a type that the provider does not take. */
  readonly needs_copy: boolean;
  /** The most that it adds to a request. */
  readonly bytes: number;
  name?: string;
  /** While it is in the request. */
  loaded?: Partial<Image> | undefined;
}

interface Occurrence {
  readonly part: PromptPart;
  readonly attachment: Attachment;
  /** How many replies of the model's come before it. */
  readonly step: number;
}

const SCALED_BYTES = 1_500_000;
/** Of what a request may weigh. The rest is for its text. */
const REQUEST_SHARE = 0.8;
const MISSING = "[An attachment is missing from storage.]";

const is_image = ({ part }: Occurrence) => part.mediaType?.startsWith("image/");

/** Makes the attachments of one turn's prompts fit to send. It keeps in memory only those of the last. */
export class PromptAttachments {
  readonly #store: AttachmentStore;
  #known = new Map<string, Attachment>();
  #known_for = "";

  constructor(store: AttachmentStore) {
    this.#store = store;
  }

  /** The prompt with its oldest images left out, and the other attachments loaded, scaled and where the model takes them. */
  async fit(prompt: LanguageModelV4Message[], model: LanguageModel, signal: AbortSignal) {
    const limits = ways_of(model).images;
    if (this.#known_for !== model.provider) this.#known.clear();
    this.#known_for = model.provider;
    const all = this.#occurrences(prompt, limits);
    const left_out = new Set(oldest_images(all, limits));
    const sent = new Set(all.flatMap((each) => (left_out.has(each) ? [] : each.attachment)));
    for (const { attachment } of left_out) if (!sent.has(attachment)) attachment.loaded = undefined;
    for (const attachment of sent) attachment.loaded ??= await this.#load(attachment, limits, signal);

    const remaining = all.values();
    const replace = (part: PromptPart) => {
      const occurrence = remaining.next().value as Occurrence;
      const { attachment } = occurrence;
      if (left_out.has(occurrence)) return note_for(attachment);
      const { data, media_type } = attachment.loaded ?? {};
      return data === undefined ? text_part(MISSING) : with_data(part, data, media_type);
    };
    const fitted = prompt.flatMap((message) => {
      if (!holds_attachment(message)) return message;
      const replaced = replace_attachments(message, replace);
      const stays = message.role !== "tool" || limits.in_results;
      return stays ? replaced : move_images(replaced, limits.needs_reply);
    });
    return { prompt: fitted, left_out: left_out.size };
  }

  #occurrences(prompt: LanguageModelV4Message[], limits: ImageWays): Occurrence[] {
    const known = new Map<string, Attachment>();
    const all: Occurrence[] = [];
    let step = 0;
    for (const message of prompt) {
      if (message.role === "assistant") step++;
      if (!holds_attachment(message)) continue;
      for (const part of attachments_in(message)) {
        const data = data_of(part);
        const attachment = known.get(data) ?? this.#known.get(data) ?? describe(part, limits);
        known.set(data, attachment);
        all.push({ part, attachment, step });
      }
    }
    this.#known = known;
    return all;
  }

  /** An image that cannot be scaled goes as it is, and the provider decides. */
  async #load({ data: given, id, needs_copy }: Attachment, { max_side_px: side }: ImageWays, signal: AbortSignal) {
    const scaled_id = `${id}-${side}`;
    const earlier = id && needs_copy && ((await this.#store.find(scaled_id)) as Image | undefined);
    if (earlier) return earlier;
    const data = id ? ((await this.#store.find(id)) as string | undefined) : given;
    if (data === undefined) return {};
    const scaled = needs_copy ? await scale_image(data, side, SCALED_BYTES, signal) : undefined;
    if (scaled && id) await this.#store.keep(scaled_id, scaled);
    // Providers refuse an image whose type is not the one declared.
    return scaled ?? { data, media_type: image_info(data)?.media_type };
  }
}

function note_for(attachment: Attachment): PromptPart {
  attachment.name ??= attachment_name(attachment.data);
  return text_part(
    `[An image was left out for room. Call ${READ_RESULT} with {"call_id":"${attachment.name}"} to see it.]`,
  );
}

function describe(part: PromptPart, limits: ImageWays): Attachment {
  const data = data_of(part);
  const { id, length, side } = attachment_info(data);
  const fits = side <= limits.max_side_px && length <= limits.max_bytes;
  const needs_copy = side > 0 && !(fits && limits.media_types.includes(part.mediaType ?? ""));
  return { data, id, needs_copy, bytes: needs_copy ? SCALED_BYTES : length };
}

/**
 * The images to leave out. Whenever a step takes the request over a limit, the oldest go until half of it is free, so the
 * steps that follow share their prefix. That depends on the prompt alone, and so is the same after a restart.
 */
function oldest_images(all: readonly Occurrence[], limits: ImageWays): Occurrence[] {
  const images: Occurrence[] = [];
  let gone = 0;
  let bytes = 0;
  const is_over = (share: number) =>
    images.length - gone > limits.max_count * share || bytes > limits.max_request_bytes * REQUEST_SHARE * share;
  const leave_out = (share: number, end: number) => {
    while (gone < end && is_over(share)) bytes -= (images[gone++] as Occurrence).attachment.bytes;
  };
  for (const added of Map.groupBy(all, ({ step }) => step).values()) {
    const seen = images.length;
    for (const each of added) {
      bytes += each.attachment.bytes;
      if (is_image(each)) images.push(each);
    }
    if (!is_over(1)) continue;
    leave_out(0.5, seen);
    // What the model has yet to see goes only if it must, and the newest never does.
    leave_out(1, images.length - 1);
  }
  return images.slice(0, gone);
}
