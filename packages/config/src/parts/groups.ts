import { Group, type GroupModel, type GroupOptions, text_decision } from "@downcity/group";
import { DowncityError } from "@downcity/workspace/protocol";
import { at_key } from "../file/errors.ts";
import type { Entry, Settings } from "../file/schema.ts";
import { make, type Parts } from "./make.ts";
import { language_model, model_of, note_source, prepare_model } from "./models.ts";
import { FEDERATION } from "./names.ts";

/** Providers whose decision models in the AI SDK only prompt a text model. */
const TEXT_ONLY = /^(anthropic|openai-compatible)\//;

export async function make_group(
  parts: Parts,
  id: string,
  { model: entry, dispatch_strategy: strategy, ...rest }: Settings["groups"][string],
  shared: Pick<GroupOptions, "members" | "storage" | "project" | "on_log">,
) {
  const at = <T>(key: string, build: () => T) => at_key(parts.config_path, `groups.${id}${key}`, build);
  const make_model = entry?.text_decision ? language_model : decision_model;
  const named = entry && (await at<Promise<object>>(".model", () => make_model(parts, entry)));
  const dispatch_strategy = strategy && (await at(".dispatch_strategy", () => make(parts, strategy)));
  const group = await at("", () => {
    const model = entry?.text_decision ? text_decision(named as never) : named;
    return new Group({ ...shared, ...rest, id, members: shared.members, model, dispatch_strategy } as GroupOptions);
  });
  if (entry && group.model) note_source(group.model, entry);
  return {
    group,
    model: group.model,
    model_name: typeof entry?.use === "string" ? entry.use : (named as { modelId?: string } | undefined)?.modelId,
    check_model: () => at(".model", () => prepare_model(named)),
  };
}

export async function decision_model(parts: Parts, entry: Entry): Promise<GroupModel> {
  const name = typeof entry.use === "string" ? entry.use : "";
  if (name.startsWith("federation/")) return federation_model(parts, name.slice("federation/".length), entry);
  if (!TEXT_ONLY.test(name)) return (await model_of(parts, entry, "decisionModel")) as GroupModel;
  const remedy = `Use one such as typesafe-ai/jev-latest. If you have none, write { use: ${name}, text_decision: true }.`;
  throw new DowncityError("INVALID_OPTION", `${name} is a text model, and a group needs a decision model. ${remedy}`);
}

async function federation_model(parts: Parts, model: string, { options = {} }: Entry): Promise<GroupModel> {
  type Embassy = new (options: object) => { user: { ai: { decision(input: object, signal: AbortSignal): never } } };
  const Embassy = (await parts.loader.import(FEDERATION)).Embassy as Embassy;
  // The token is looked up at the call, as a provider's key is.
  return {
    decision: (input, signal) => new Embassy(parts.secrets.fill(options)).user.ai.decision({ ...input, model }, signal),
  };
}
