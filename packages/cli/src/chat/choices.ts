// What `/model` and `/resume` offer.
import type { Host } from "@downcity/agent/config";
import type { Flags } from "../host/open.ts";
import { MODELS, models_with_keys } from "../host/starter.ts";
import { one_line } from "../terminal/text.ts";
import type { Choices } from "./screen/picker.ts";

const LISTED_SESSIONS = 500;
const UNITS = [
  ["day", 86_400_000],
  ["hour", 3_600_000],
  ["minute", 60_000],
] as const;

/** The models in use, and the catalogue's current ones of each provider that is in use or has a key. */
export async function model_choices(host: Host, current: string | undefined): Promise<Choices> {
  const { MODEL_CONFIGS } = await import("llm-zoo");
  const { model_name, workspace } = host.agent();
  const own = [current ?? [], model_name ?? [], models_with_keys(workspace.path)].flat();
  const is_usable = (provider: string) =>
    [own, MODELS.map(({ model }) => model)].every((names) => names.some((name) => name.startsWith(`${provider}/`)));
  const listed = Object.values(MODEL_CONFIGS)
    .filter(({ provider, deprecated, retired }) => is_usable(provider) && !deprecated && !retired)
    .map(({ provider, fullName, inputPrice, outputPrice }) => ({
      name: `${provider}/${fullName}`,
      prices: `$${inputPrice} in, $${outputPrice} out, per 1M tokens`,
    }));
  const items = [...new Set([...own, ...listed.map(({ name }) => name)])].map((name) => ({
    value: name,
    label: one_line(name, 200),
    description: name === current ? "in use" : listed.find((each) => each.name === name)?.prices,
  }));
  return { title: "Model", items, other: /^[\w-]+\/\S+$/ };
}

export async function session_choices(host: Host, { group }: Flags, current: string | undefined): Promise<Choices> {
  const { items } = await list_sessions(host, group);
  return {
    title: "Resume",
    items: items.map(({ id, title, updated_at }) => ({
      value: id,
      label: one_line(title, 200) || "(no title)",
      description: id === current ? "this one" : ago(updated_at),
    })),
  };
}

function list_sessions(host: Host, group_id: string | undefined) {
  if (group_id === undefined) {
    const { agent, workspace } = host.agent();
    return agent.sessions.list({ workspace, limit: LISTED_SESSIONS });
  }
  const { group, workspace } = host.group(group_id);
  return group.sessions.list({ workspace, kind: "project", limit: LISTED_SESSIONS });
}

function ago(time: number): string {
  const ms = Date.now() - time;
  const [unit, length] = UNITS.find(([, each]) => ms >= each) ?? [];
  return unit && length ? new Intl.RelativeTimeFormat("en").format(-Math.floor(ms / length), unit) : "just now";
}
