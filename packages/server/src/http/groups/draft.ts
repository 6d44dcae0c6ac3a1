import { json_line, json_reply, member_info, section } from "@downcity/group";
import { Redactor } from "@downcity/host";
import { type LanguageModel, model_error, request_settings } from "@downcity/host/model";
import { DowncityError } from "@downcity/workspace/protocol";
import { z } from "zod";
import type { GroupDraft } from "../../client/types.ts";
import type { Settings } from "../options.ts";
import { group_definition } from "../shapes.ts";

const INSTRUCTION = `You put together a team of AI agents for a user's goal. Choose its members from the agents listed, and no others.
Reply with one JSON object and nothing else, in the language of the goal:
{"name":"<a short name for the team>","instruction":"<the team's standing goal, in a few sentences>","members":["<agent id>"]}`;

export const group_draft = z.object({
  name: group_definition.name,
  instruction: z.string(),
  members: z.array(z.string()),
});
/** Without limits on lengths, which some providers refuse. */
const { $schema: _, ...schema } = z.toJSONSchema(group_draft.extend({ name: z.string() }));

/** Has a text model propose a Group. It says nothing of the Group's dispatch. */
export async function draft_group(
  settings: Settings,
  model: LanguageModel,
  goal: string,
  signal: AbortSignal,
): Promise<GroupDraft> {
  const agents = settings.agents.map(({ agent }) => member_info(agent));
  const workspaces = settings.agents.flatMap((served) => served.workspaces);
  const redactor = Redactor.of_all(() => workspaces);
  const text = redactor.text(`${section("Agents", agents.map(json_line))}\n\n${section("Goal", [json_line(goal)])}`);
  const responseFormat = { type: "json", schema: schema as object } as const;
  const question = {
    settings: { ...request_settings(model, "group_draft"), responseFormat },
    instruction: INSTRUCTION,
    text,
  };
  const json = await json_reply(model, question, signal).catch((cause) => {
    const { code, message } = model_error(model, cause);
    throw new DowncityError(code, redactor.text(message));
  });
  const draft = read_draft(json);
  const members = agents.map(({ id }) => id).filter((id) => draft?.members.includes(id));
  if (draft && members.length > 0) return { ...draft, members };
  const remedy = "Try again, describe the goal another way, or choose the members yourself.";
  throw new DowncityError(
    "DRAFT_FAILED",
    `The model ${model.modelId} proposed no team of this server's Agents. ${remedy}`,
  );
}

function read_draft(json: string): GroupDraft | undefined {
  try {
    return group_draft.parse(JSON.parse(json));
  } catch {
    return undefined;
  }
}
