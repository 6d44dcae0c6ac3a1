import { hash } from "node:crypto";
import { mkdir, mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Host } from "@downcity/agent/config";
import type { HandlerOptions } from "@downcity/agent/http";

/** Offered even when no Group in the config names it, so that a first Group can be made in the console. */
const SHIPPED_DECISION_MODEL = "typesafe-ai/jev-latest";

/** The agents, groups and models that the HTTP API serves. `cleanup` removes the temporary folders of Groups. */
export async function handler_options(
  host: Host,
  cleanup: AsyncDisposableStack,
): Promise<Omit<HandlerOptions, "token">> {
  const text = new Map();
  const decision = new Map();
  const agents = [...host.agents.values()].map(({ agent, workspace, model_name }) => {
    return { agent, workspaces: [workspace], model_name: name_in(text, agent.model, agent.id, model_name) };
  });
  const groups = [...host.groups.values()].map(({ group, workspace, model_name }) => {
    return { group, workspaces: [workspace], model_name: name_in(decision, group.model, group.id, model_name) };
  });
  if (!decision.has(SHIPPED_DECISION_MODEL)) {
    decision.set(SHIPPED_DECISION_MODEL, await host.resolve_decision_model(SHIPPED_DECISION_MODEL));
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
    models: { text: Object.fromEntries(text), decision: Object.fromEntries(decision) },
    editable_groups: { storage: host.storage, workspaces: [host.agent().workspace] },
    async group_workspace(group_id, group) {
      const { id, path = await temporary_folder(group_id) } = await group.main_folder();
      return host.create_workspace({ id, path });
    },
  };
}

/** Adds a model to a list, and returns its name there. Two of one name may differ in their address, so both are listed. */
function name_in(models: Map<string, object>, model: object | undefined, owner: string, name = "model") {
  if (!model) return undefined;
  const unique = (models.get(name) ?? model) === model ? name : `${name} (${owner})`;
  models.set(unique, model);
  return unique;
}
