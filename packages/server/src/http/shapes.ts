import { group_draft } from "@downcity/group/draft";
import { MAX_TIMER_MS } from "@downcity/workspace/protocol";
import { z } from "zod";

const text = z.string();
const count = z.int();
/** An id goes into URLs, which cannot hold a lone surrogate. */
export const id = text
  .min(1)
  .max(1000)
  .refine((value) => value.isWellFormed(), "It must hold no lone surrogate");
export const list_of = (item: z.ZodType) => z.object({ items: z.array(item) });

// What requests hold.

export const in_workspace = {
  workspace: id.optional().describe("The id of one of the offered Workspaces. Default: the first."),
};
export const page_size = z.coerce.number().int().min(1).max(1000).default(50);
export const list_range = {
  limit: page_size,
  cursor: text.optional(),
  search: text.max(1000).optional().describe("Words that the title must hold."),
};
export const archived = z.stringbool().optional().describe("`true` lists the archived ones instead.");
export const history_range = {
  limit: page_size,
  before: z.coerce
    .number()
    .int()
    .min(0)
    .optional()
    .describe("An index, such as the `start` of a later page. Default: the end."),
};
const media = { data: text.describe("Base64."), media_type: text, name: text.optional() };
const part = z.discriminatedUnion("type", [
  z.object({ type: z.literal("text"), text }),
  z.object({ type: z.literal("image"), ...media }),
  z.object({ type: z.literal("file"), ...media }),
]);
export const prompt = {
  query: z.union(
    [text, z.array(part)],
    'It must be text, or a list of { type: "text", text } and { type: "image" or "file", data, media_type }',
  ),
  metadata: z
    .looseObject({})
    .optional()
    .describe("For the turn's tools and hooks. The server sets `user`, if it has users."),
  id: id.optional().describe("Becomes the message's id, and makes the prompt safe to repeat."),
};
export const wait_ms = z.number().min(0).max(MAX_TIMER_MS);
export const approval_answer = {
  approval_id: id,
  approved: z.boolean(),
  reason: text.optional().describe("Of a denial. The model is told it."),
  always: z.boolean().optional().describe("Accepts the approval's `always_allows`."),
};
export const question_answer = {
  question_id: id,
  value: z.unknown().optional().describe("Text, one of the `choices`, or what fits the `schema`."),
  declined: z.boolean().optional().describe("`true` in place of a `value`."),
  reason: text.optional().describe("Why it is declined. In an Agent's session, the model is told it."),
};
export const text_model = { model: id.optional().describe("One of the server's text models.") };
export const group_definition = {
  name: group_draft.shape.name,
  instruction: text.max(100_000).optional(),
  /** Agent ids. */
  members: z.array(id).min(1).max(1000),
  model: id.describe("One of the server's decision models."),
  text_decision: z
    .boolean()
    .optional()
    .describe("`model` is one of the text models, and stands in for a decision model."),
  max_rounds: count.min(1).optional(),
  revision: count
    .optional()
    .describe("Counts a saved Group's edits. An update that has it is refused if there was another since."),
};

// What responses hold. Later versions may add fields.

export const error_info = z.object({ code: text, message: text });
/** The first is the default. A `path` is shown to people, and no request takes one. */
const workspaces = z.array(z.object({ id: text, path: text }));
export const agent_info = z.object({
  id: text,
  name: text,
  description: text.optional(),
  /** Absent if the Agent has no model. */
  model: text.optional(),
  plugins: z.array(z.object({ name: text, description: text.optional() })),
  workspaces,
});
export const tool_info = z.object({
  name: text,
  description: text,
  source: text,
  input_schema: z.looseObject({}),
  read_only: z.boolean(),
  display: z
    .object({ kind: text.optional(), title: text.optional(), fields: z.record(text, text).optional() })
    .optional(),
  hidden: z.literal(true).optional(),
  deferred: z.literal(true).optional(),
});
export const command_info = z.object({
  name: text,
  description: text,
  argument_hint: text.optional(),
  mode: z.object({ status: text, is_default: z.boolean().optional() }).optional(),
  plugin: text,
});
export const group_info = z.object({
  ...group_definition,
  id: text,
  model: text.optional(),
  /** True for a Group that the host's code or config defines. */
  read_only: z.boolean(),
  /** Where its project chats can be. */
  workspaces,
  /**
   * Why it takes no prompts until it is edited: `DECISION_MODEL_REQUIRED` when its model is a text model or is gone, and
   * `AGENT_NOT_FOUND` when a member is.
   */
  problem: error_info.optional(),
});
export const host_info = z.object({
  agents: z.array(agent_info),
  groups: z.array(group_info),
  models: z.object({
    /** For sessions, and for drafting a team. */
    text: z.array(text),
    /** For a Group's dispatch. */
    decision: z.array(text),
    /** By name: why a model cannot be called, such as that its key is missing. */
    problems: z.record(text, error_info),
  }),
  /** Whether clients may create, edit, delete and draft Groups. */
  manages_groups: z.boolean(),
});
export const session = z.object({ id: text });
export const session_info = session.extend({
  user: text.optional(),
  title: text,
  model: text.optional(),
  parent: text.optional(),
  usage: z.looseObject({}),
});
export const session_page = z.object({
  items: z.array(z.looseObject({ id: text, title: text, created_at: z.number(), updated_at: z.number() })),
  next_cursor: text.optional(),
});
export const history_of = (item: z.ZodType) => z.object({ items: z.array(item), start: count, total: count });
export const started = z.object({ turn_id: text.optional() });
export const approval = z.looseObject({
  approval_id: text,
  call_id: text,
  name: text,
  input: z.unknown(),
  reason: text.optional(),
  always_allows: text.optional(),
  widens: z.boolean().optional(),
  lapses: z.boolean().optional(),
  child_id: text.optional(),
});
export const question = z.looseObject({
  question_id: text,
  message: text,
  choices: z.array(text).optional(),
  schema: z.looseObject({}).optional(),
  lapses: z.boolean().optional(),
  tool: z.object({ name: text, input: z.unknown() }).optional(),
  plugin: text.optional(),
  child_id: text.optional(),
});
export const shown = z.looseObject({
  id: text,
  plugin: text.optional(),
  place: z.enum(["message", "card", "panel", "status"]),
  actions: z.array(z.object({ label: text, command: text, args: text.optional() })).optional(),
  markdown: text,
  position: count,
});

const stored = { id: text, turn_id: text, at: z.number() };
export const message = z.discriminatedUnion("role", [
  z.object({ ...stored, role: z.literal("user"), content: z.array(part) }),
  z.looseObject({ ...stored, role: z.literal("assistant"), content: z.array(z.looseObject({ type: text })) }),
  z.object({
    ...stored,
    role: z.literal("tool"),
    call_id: text,
    name: text,
    output: z.unknown(),
    error: text.optional(),
  }),
]);
export const session_event = z.looseObject({ type: text, session_id: text, turn_id: text });
export const edits = z
  .array(z.object({ path: z.array(text), set: z.unknown().optional(), append: z.unknown().optional() }))
  .describe(
    "Each sets the value at `path`, appends to it or, with neither, removes it. The first gives the whole view.",
  );

const group_status = z.enum(["idle", "deciding", "running"]);
const group_kind = z.enum(["project", "self"]);
const chat_line = { sender_type: z.enum(["user", "agent", "system"]), sender_id: text, text, at: z.number() };
export const group_session = z.object({ id: text, kind: group_kind, title: text });
export const group_message = z.looseObject({ id: text, ...chat_line });
export const of_member = { agent_id: text };
export const group_approval = approval.extend(of_member);
const outcome = z.object({ text: text.optional(), error: error_info.optional() });
export const command_outcome = {
  session: outcome.extend(started.shape),
  member: outcome.extend({ message: group_message.optional() }),
};
export const group_event = z.looseObject({ type: text, session_id: text });
export const dispatch = z.looseObject({
  id: text,
  status: text,
  trigger: text,
  member_ids: z.array(text),
  after_message_id: text,
});
export const checkpoint = z.object({
  status: group_status,
  member_ids: z.array(text),
  pending_message_ids: z.array(text),
});
export const activity = z.object({
  group_id: text,
  session_id: text,
  kind: group_kind,
  workspace_id: text,
  /** The messages that are not the user's. */
  replies: count,
  last_message: z.object(chat_line).optional(),
  status: group_status,
  /** How many wait for an answer. */
  approvals: count,
  questions: count,
});
