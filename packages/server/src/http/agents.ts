import { type EnteredWorkspace, host_of } from "@downcity/host";
import type { LanguageModel } from "@downcity/host/model";
import type { AgentSession, SessionController, SessionStore } from "@downcity/host/session";
import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";
import type { AgentInfo, WorkspaceInfo } from "../client/types.ts";
import type { ServedAgent, Settings } from "./options.ts";
import type { Asked } from "./route.ts";

export interface OpenSession {
  readonly session: AgentSession;
  readonly controller: SessionController;
  readonly store: SessionStore;
  /** Names it among all that the server has. */
  readonly key: string;
}

export function offered(choices: readonly string[]): string {
  return choices.length > 0 ? `It offers: ${choices.join(", ")}.` : "It offers none.";
}

/** A client's word is only ever compared with ids. */
export function pick_workspace(workspaces: readonly WorkspaceLike[], id: string | undefined): WorkspaceLike {
  const workspace = workspaces.find((each) => id === undefined || each.id === id);
  if (workspace) return workspace;
  const choices = offered(workspaces.map((each) => each.id));
  throw new DowncityError("WORKSPACE_NOT_FOUND", `The server has no Workspace "${id}" for this. ${choices}`);
}

export function workspace_infos(workspaces: readonly WorkspaceLike[]): WorkspaceInfo[] {
  return workspaces.map(({ id, path }) => ({ id, path }));
}

export function agent_info({ agent, workspaces, model_name = agent.model?.modelId }: ServedAgent): AgentInfo {
  const { id, name, description } = agent;
  return {
    id,
    name,
    description,
    model: model_name,
    plugins: agent.plugins.list(),
    workspaces: workspace_infos(workspaces),
  };
}

export function find_agent({ agents }: Settings, id: string): ServedAgent {
  const served = agents.find(({ agent }) => agent.id === id);
  if (served) return served;
  const choices = offered(agents.map(({ agent }) => agent.id));
  throw new DowncityError("AGENT_NOT_FOUND", `The server has no Agent "${id}". ${choices}`);
}

/** The first, if no name is given. */
export function find_text_model({ models }: Settings, name: string | undefined): LanguageModel {
  const all = Object.entries(models?.text ?? {});
  const found = all.find(([each]) => name === undefined || each === name);
  if (found) return found[1];
  const which = name === undefined ? "" : ` "${name}"`;
  throw new DowncityError(
    "MODEL_NOT_FOUND",
    `The server has no text model${which}. ${offered(all.map(([each]) => each))}`,
  );
}

/** The Agent of the path in the Workspace of the query. */
export function enter(settings: Settings, { param, query }: Asked): Promise<EnteredWorkspace> {
  const { agent, workspaces } = find_agent(settings, param("agent"));
  return host_of(agent).enter(pick_workspace(workspaces, query.workspace));
}

export async function hand_over({ agents }: Settings): Promise<void> {
  for (const { agent, workspaces } of agents) {
    for (const workspace of workspaces.filter((each) => host_of(agent).held(each.id) === each)) {
      const { sessions } = await host_of(agent).enter(workspace);
      sessions.hands_over = sessions.shared;
    }
  }
}

export async function open_session(settings: Settings, asked: Asked): Promise<OpenSession> {
  const { sessions: store, workspace } = await enter(settings, asked);
  const session = await store.get(asked.param("session"));
  const key = JSON.stringify(["agent", asked.param("agent"), workspace.id, session.id]);
  return { session, controller: store.controller(session.id), store, key };
}
