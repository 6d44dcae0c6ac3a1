import { current_events } from "@downcity/group/catch-up";
import { host_of } from "@downcity/host";
import type { LanguageModel } from "@downcity/model";
import { error_info } from "@downcity/support";
import { DowncityError, is_downcity_error, type WorkspaceLike } from "@downcity/workspace/protocol";
import type { AgentInfo, ModelNames, WorkspaceInfo } from "../client/types.ts";
import { offered } from "./errors.ts";
import type { ServedAgent, Settings } from "./options.ts";
import type { Input } from "./route.ts";
import { session_view_reader } from "./streams/progress.ts";
import type { Access } from "./users/access.ts";

export function workspace_infos(workspaces: readonly WorkspaceLike[]): WorkspaceInfo[] {
  return workspaces.map(({ id, path }) => ({ id, path }));
}

export async function agent_info(served: ServedAgent, access: Access): Promise<AgentInfo> {
  const { agent, model_name = agent.model?.modelId } = served;
  const workspaces = await access.workspaces(served);
  const { id, name, description, plugins } = agent;
  return { id, name, description, model: model_name, plugins: plugins.list(), workspaces: workspace_infos(workspaces) };
}

export function find_agent({ agents }: Settings, id: string): ServedAgent {
  const served = agents.find(({ agent }) => agent.id === id);
  if (served) return served;
  const choices = offered(agents.map(({ agent }) => agent.id));
  throw new DowncityError("AGENT_NOT_FOUND", `The server has no Agent "${id}". ${choices}`);
}

export function model_infos({ models: { text = {}, decision = {}, check } = {} }: Settings): ModelNames {
  const problems = [...Object.entries(text), ...Object.entries(decision)].flatMap(([name, model]) => {
    try {
      check?.(model);
    } catch (error) {
      // Any other error may hold secrets. The model's first call reports it.
      if (is_downcity_error(error)) return [[name, error_info(error)]];
    }
    return [];
  });
  return { text: Object.keys(text), decision: Object.keys(decision), problems: Object.fromEntries(problems) };
}

/** The first, if no name is given. */
export function find_text_model({ models }: Settings, name: string | undefined): LanguageModel {
  const all = Object.entries(models?.text ?? {});
  const found = all.find(([each]) => name === undefined || each === name);
  if (found) return found[1];
  const which = name === undefined ? "" : ` "${name}"`;
  const choices = offered(all.map(([each]) => each));
  throw new DowncityError("MODEL_NOT_FOUND", `The server has no text model${which}. ${choices}`);
}

/** The Agent that a request's path names, and the Workspace that its query names. */
export async function find_agent_and_workspace(settings: Settings, { param, query, access }: Input) {
  const served = find_agent(settings, param("agent"));
  return { agent: served.agent, workspace: await access.workspace(served, query.workspace) };
}

/** On shared storage, has the Agents leave their turns to other hosts when they are disposed. */
export async function hand_over({ agents }: Settings, made_ids: readonly string[]): Promise<void> {
  for (const { agent, workspaces } of agents) {
    const ids = typeof workspaces === "function" ? made_ids : workspaces.map(({ id }) => id);
    for (const workspace of ids.flatMap((id) => host_of(agent).held(id) ?? [])) {
      const { sessions } = await host_of(agent).enter(workspace);
      sessions.hands_over = sessions.shared;
    }
  }
}

export type OpenSession = Awaited<ReturnType<typeof open_session>>;

export async function open_session(settings: Settings, input: Input) {
  const { agent, workspace } = await find_agent_and_workspace(settings, input);
  const { sessions: store, signal } = await host_of(agent).enter(workspace);
  const session = await store.get(input.param("session"));
  const controller = store.controller(session.id);
  const key = JSON.stringify(["agent", agent.id, workspace.id, session.id]);
  const view_reader = (limit: number) => session_view_reader(controller, limit);
  const current = async () => current_events(controller.journal.state, session.id);
  const running = () => controller.running;
  return { agent, workspace, session, controller, store, key, running, signal, view_reader, current };
}
