import type { Agent } from "@downcity/host";
import { type LanguageModel, model_error, request_settings } from "@downcity/model";
import { Redactor } from "@downcity/support/secrets";
import { unless_failed } from "@downcity/workspace/checks";
import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";
import { z } from "zod";
import { json_reply } from "./decision/json-reply.ts";
import { json_line, member_info, section } from "./transcript.ts";

const INSTRUCTION = `You put together a team of AI agents for a user's goal. Choose its members from the agents listed, and no others.
Reply with one JSON object and nothing else, in the language of the goal:
{"name":"<a short name for the team>","instruction":"<the team's standing goal, in a few sentences>","members":["<agent id>"]}`;

export const group_draft = z.object({
  name: z.string().trim().min(1).max(200),
  instruction: z.string(),
  members: z.array(z.string()),
});
type GroupDraft = z.output<typeof group_draft>;
/** Without limits on lengths, which some providers refuse. */
const { $schema: _, ...schema } = z.toJSONSchema(group_draft.extend({ name: z.string() }));

/** Has a text model propose a Group's name, instruction and members. The Workspaces' secrets are redacted. */
export async function draft_group(
  candidates: readonly { agent: Agent; workspaces: readonly WorkspaceLike[] }[],
  model: LanguageModel,
  goal: string,
  signal: AbortSignal,
): Promise<GroupDraft> {
  const agents = candidates.map(({ agent }) => member_info(agent));
  const redactor = Redactor.of_all(() => candidates.flatMap(({ workspaces }) => workspaces));
  const text = redactor.text(`${section("Agents", agents.map(json_line))}\n\n${section("Goal", [json_line(goal)])}`);
  const responseFormat = { type: "json", schema: schema as object } as const;
  const settings = { ...request_settings(model, "group_draft"), responseFormat };
  const json = await json_reply(model, { settings, instruction: INSTRUCTION, text }, signal).catch((cause) => {
    const { code, message } = model_error(model, cause);
    throw new DowncityError(code, redactor.text(message));
  });
  const draft = unless_failed(() => group_draft.parse(JSON.parse(json)));
  const members = agents.map(({ id }) => id).filter((id) => draft?.members.includes(id));
  if (draft && members.length > 0) return { ...draft, members };
  const remedy = "Try again, describe the goal another way, or choose the members yourself.";
  throw new DowncityError(
    "DRAFT_FAILED",
    `The model ${model.modelId} proposed no team of this server's Agents. ${remedy}`,
  );
}
