// What `useChat` sends. Only its last message is read: a new prompt, or an answer that the client has added to.

import type { SessionState } from "@downcity/host/session";
import {
  type ApprovalAnswer,
  base64_to_text,
  type QueryPart,
  type QuestionAnswer,
  TEXT_MEDIA,
} from "@downcity/plugin-api";
import { unless_failed } from "@downcity/workspace/checks";
import { z } from "zod";
import { to_segment } from "../client/wire.ts";
import { id } from "../http/shapes.ts";
import { is_tool, type Part } from "./types.ts";

const DATA_URL = /^data:([^;,]*)[^,]*;base64,/;

const user_part = z.union(
  [
    z.object({ type: z.literal("text"), text: z.string() }),
    z.object({
      type: z.literal("file"),
      url: z.string().regex(DATA_URL, "It must be a data URL in base64. The server fetches no file"),
      mediaType: z.string(),
      filename: z.string().optional(),
    }),
    z.object({ type: z.templateLiteral(["data-", z.string()]) }),
  ],
  "It must be a text, a file with a data URL, or a data part",
);

const answer_part = z.looseObject({
  type: z.string(),
  text: z.string().optional(),
  errorText: z.string().optional(),
  approval: z.object({ id, approved: z.boolean().optional(), reason: z.string().optional() }).optional(),
});

const message = z.discriminatedUnion("role", [
  z.object({ role: z.literal("user"), id, parts: z.array(user_part) }),
  z.object({ role: z.literal("assistant"), id: z.string(), parts: z.array(answer_part) }),
]);

export const chat_request = {
  // `useChat` puts the id into a path as it is, where these would mean another.
  id: id.refine(
    (value) => to_segment(value) === encodeURIComponent(value),
    'It must not be "." or "..", or start with "~"',
  ),
  messages: z
    .array(z.unknown())
    .transform((all) => all.at(-1))
    .pipe(message),
  trigger: z.enum(["submit-message", "regenerate-message"]).optional(),
  messageId: z.string().optional(),
  /** Accepts the `always_allows` of the approvals that this request gives. */
  always: z.boolean().optional(),
};

/** Data parts are the application's own, and are not for the model. */
export function query_of(parts: z.output<typeof user_part>[]): QueryPart[] {
  return parts.flatMap((part): QueryPart[] => {
    if (part.type === "text") return [part];
    if (part.type !== "file") return [];
    const [head = "", in_url] = DATA_URL.exec(part.url) ?? [];
    const data = part.url.slice(head.length);
    const media_type = media_type_of(data, part.mediaType || in_url || "application/octet-stream");
    return [
      { type: media_type.startsWith("image/") ? "image" : "file", data, media_type, name: part.filename } as QueryPart,
    ];
  });
}

/** A browser goes by a file's ending. It calls a `.csv` a spreadsheet and a `.ts` a video, which no model would take. */
function media_type_of(data: string, claimed: string): string {
  if (TEXT_MEDIA.test(claimed) || claimed === "application/pdf") return claimed;
  const text = unless_failed(() => base64_to_text(data, { fatal: true }));
  return text && !text.includes("\0") ? "text/plain" : claimed;
}

/** What these parts answer of the requests that the session waits for. All else that they claim is ignored. */
export function answers_in(parts: readonly Part[], { requests }: SessionState): (ApprovalAnswer | QuestionAnswer)[] {
  const calls = parts.filter(is_tool);
  return requests.pending().flatMap(({ id, request }): (ApprovalAnswer | QuestionAnswer)[] => {
    if (request.type === "approval") {
      const { approved, reason } = calls.find(({ approval }) => approval?.id === id)?.approval ?? {};
      return approved === undefined ? [] : [{ approval_id: id, approved, reason }];
    }
    const { tool } = request.question;
    const call =
      tool &&
      calls.find(({ type, toolCallId }) => type === `tool-${tool.name}` && [id, request.asked_by].includes(toolCallId));
    if (call?.state === "output-available") return [{ question_id: id, value: call.output ?? null }];
    return call?.state === "output-error" ? [{ question_id: id, declined: true, reason: call.errorText }] : [];
  });
}
