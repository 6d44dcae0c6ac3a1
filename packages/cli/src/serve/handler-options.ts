import { hash } from "node:crypto";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Agent, GroupModel } from "@downcity/agent";
import { type Host, is_same_model, prepare_model } from "@downcity/agent/config";
import type { HandlerOptions } from "@downcity/agent/http";

/** Offered even when no Group in the config names it, so that a first Group can be made in the console. */
const SHIPPED_DECISION_MODEL = "typesafe-ai/jev-latest";

/** The agents, groups and models that the HTTP API serves. `cleanup` removes the temporary folders of Groups. */
export async function handler_options(
  host: Host,
  cleanup: AsyncDisposableStack,
): Promise<Omit<HandlerOptions, "token">> {
  const text = new ModelList<NonNullable<Agent["model"]>>();
  const decision = new ModelList<GroupModel>();
  const agents = [...host.agents.values()].map(({ agent, workspace, model_name }) => {
    return { agent, workspaces: [workspace], model_name: text.add(agent.model, agent.id, model_name) };
  });
  const groups = [...host.groups.values()].map(({ group, workspace, model_name }) => {
    return { group, workspaces: [workspace], model_name: decision.add(group.model, group.id, model_name) };
  });
  if (!decision.models.has(SHIPPED_DECISION_MODEL)) {
    decision.models.set(SHIPPED_DECISION_MODEL, await host.resolve_decision_model(SHIPPED_DECISION_MODEL));
  }

  let scratch: Promise<string> | undefined;
  // Storage in memory has no folders.
  const temporary_folder = async (group_id: string) => {
    scratch ??= mkdtemp(join(tmpdir(), "downcity-groups-")).then((made) =>
      cleanup.adopt(made, () => rm(made, { recursive: true, force: true })),
    );
    const path = join(await scratch, hash("sha256", group_id));
    await mkdir(path, { recursive: true });
    return path;
  };
  return {
    agents,
    groups,
    models: {
      text: Object.fromEntries(text.models),
      decision: Object.fromEntries(decision.models),
      aliases: { ...text.aliases, ...decision.aliases },
      check: prepare_model,
    },
    editable_groups: { storage: host.storage, workspaces: [host.agent().workspace] },
    async group_workspace(group_id, group) {
      const { id, path = await temporary_folder(group_id) } = await group.main_folder();
      return host.create_workspace({ id, path });
    },
  };
}

/** Models under the names that the config gives them, each once. */
class ModelList<Model extends object> {
  readonly models = new Map<string, Model>();
  /** Sessions and saved Groups may hold a name that was made for one owner of a model that several have. */
  readonly aliases: Record<string, string> = {};

  /** Returns the model's name in the list. Two of one name that differ in their options are told apart by the owner. */
  add(model: Model | undefined, owner: string, name = "model"): string | undefined {
    if (!model) return undefined;
    const own_name = `${name} (${owner})`;
    const [same] = [...this.models].find(([each, other]) => each.startsWith(name) && is_same_model(other, model)) ?? [];
    if (same) this.aliases[own_name] = same;
    else this.models.set(this.models.has(name) ? own_name : name, model);
    return same ?? [...this.models.keys()].at(-1);
  }
}
