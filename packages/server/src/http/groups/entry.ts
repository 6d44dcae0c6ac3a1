import { type ChatSession, controls_of, Group, is_decision_model, text_decision } from "@downcity/group";
import { DowncityError, type WorkspaceLike } from "@downcity/workspace/protocol";
import type { GroupDefinition, GroupInfo } from "../../client/types.ts";
import { workspace_infos } from "../agents.ts";
import { offered } from "../errors.ts";
import type { EditableGroups, ServedGroup, Settings, Workspaces } from "../options.ts";
import type { Access } from "../users/access.ts";

interface Parts {
  info: Omit<GroupInfo, "workspaces" | "problem">;
  workspaces: Workspaces;
  /** Absent when none of its members is left. */
  group: Group | undefined;
  problem?: DowncityError | undefined;
}

/** One Group as the server offers it. An edit makes another entry. */
export class GroupEntry {
  readonly info: Omit<GroupInfo, "workspaces">;
  readonly workspaces: Workspaces;
  readonly #parts: Parts;
  readonly #settings: Settings;
  readonly #life = new AbortController();
  /** Aborts when the entry is replaced or deleted. */
  readonly signal: AbortSignal = this.#life.signal;
  #main_workspace: Promise<WorkspaceLike> | undefined;

  constructor(settings: Settings, parts: Parts) {
    this.info = { ...parts.info, problem: parts.problem?.toJSON() };
    this.workspaces = parts.workspaces;
    this.#parts = parts;
    this.#settings = settings;
  }

  get group(): Group {
    if (this.#parts.group) return this.#parts.group;
    throw this.#parts.problem;
  }

  async info_for(access: Access): Promise<GroupInfo> {
    return { ...this.info, workspaces: workspace_infos(await access.workspaces(this)) };
  }

  /** A Group with a problem can be read and stopped, and nothing else. */
  check_usable(): void {
    if (this.#parts.problem) throw this.#parts.problem;
  }

  /** The session with the Group's id is its own, and is made on first use. */
  async open(access: Access, id: string, workspace_id?: string): Promise<ChatSession> {
    if (id === this.info.id) return this.own_session();
    const options = { workspace: await access.workspace(this, workspace_id), resume: !this.#parts.problem };
    return this.group.sessions.get(id, options) as Promise<ChatSession>;
  }

  async own_session(): Promise<ChatSession> {
    const options = { workspace: await this.#own_workspace(), resume: !this.#parts.problem };
    return this.group.sessions.self(options) as Promise<ChatSession>;
  }

  /** Starts the members' jobs in the Workspace of the Group's own session, without creating that session. */
  async start_jobs(): Promise<void> {
    if (!this.#settings.group_workspace || !this.#parts.group) return;
    await controls_of(this.group).start_jobs(await this.#own_workspace());
  }

  /** The entry for a new definition of a saved Group. The Group itself lives on, so its rounds are not disturbed. */
  async edit(definition: GroupDefinition): Promise<GroupEntry> {
    const { group } = this.#parts;
    const { parts, options } = read_definition(this.#settings, this.info.id, definition);
    if (!group || this.#parts.problem || parts.problem) {
      await this.dispose();
      return saved_entry(this.#settings, this.info.id, definition);
    }
    this.#end();
    await controls_of(group).edit(options).catch(this.#settings.on_error);
    const entry = new GroupEntry(this.#settings, { ...parts, group });
    entry.#main_workspace = this.#main_workspace;
    return entry;
  }

  /** Only for a Group that the server made. */
  async dispose(): Promise<void> {
    this.#end();
    await this.#parts.group?.dispose();
  }

  #end(): void {
    this.#life.abort(new DowncityError("GROUP_DISPOSED", `Group "${this.info.id}" has just changed. Try again.`));
  }

  #own_workspace(): Promise<WorkspaceLike> {
    const { group_workspace } = this.#settings;
    if (!group_workspace) {
      const remedy = "Create a project chat, or give the handler a `group_workspace`.";
      const message = `The server has no Workspace for a Group's own session. ${remedy}`;
      throw new DowncityError("WORKSPACE_NOT_FOUND", message);
    }
    this.#main_workspace ??= group_workspace(this.info.id, this.group).catch((error) => {
      this.#main_workspace = undefined;
      throw error;
    });
    return this.#main_workspace;
  }
}

export function served_entry(settings: Settings, { group, workspaces, model_name }: ServedGroup): GroupEntry {
  const { id, name, instruction, max_rounds } = group;
  const members = group.members.map((agent) => agent.id);
  const info = { id, name, instruction, members, model: model_name, max_rounds, read_only: true };
  return new GroupEntry(settings, { info, workspaces, group });
}

export function saved_entry(settings: Settings, id: string, definition: GroupDefinition): GroupEntry {
  const { parts, options } = read_definition(settings, id, definition);
  return new GroupEntry(settings, { ...parts, group: options.members.length > 0 ? new Group(options) : undefined });
}

function read_definition(settings: Settings, id: string, definition: GroupDefinition) {
  const { storage, workspaces } = settings.editable_groups as EditableGroups;
  const { name, instruction, max_rounds } = definition;
  const { members, model, model_name, problem } = resolve(settings, definition);
  const options = { id, name, instruction, max_rounds, members, model, storage, project: workspaces };
  return {
    options,
    parts: { info: { revision: 0, ...definition, model: model_name, id, read_only: false }, workspaces, problem },
  };
}

/** Finds a definition's members and model among those that the server offers. `problem` says which is missing. */
export function resolve({ agents, models }: Settings, definition: GroupDefinition) {
  const ids = [...new Set(definition.members)];
  const found = ids.map((id) => agents.find(({ agent }) => agent.id === id)?.agent);
  const model_name =
    Object.entries(models?.aliases ?? {}).find(([alias]) => alias === definition.model)?.[1] ?? definition.model;
  const choices = Object.entries(models?.decision ?? {}).filter(([, model]) => is_decision_model(model));
  const text_model = Object.entries(models?.text ?? {}).find(([name]) => name === model_name)?.[1];
  const model = definition.text_decision
    ? text_model && text_decision(text_model)
    : choices.find(([name]) => name === model_name)?.[1];
  let problem: DowncityError | undefined;
  if (found.includes(undefined)) {
    const missing = ids[found.indexOf(undefined)];
    const remedy = `Choose the members again. ${offered(agents.map(({ agent }) => agent.id))}`;
    problem = new DowncityError("AGENT_NOT_FOUND", `The server has no Agent "${missing}". ${remedy}`);
  } else if (!model) {
    const what = text_model ? "a text model" : "not one of the server's";
    const remedy = `Choose another. ${offered(choices.map(([name]) => name))}`;
    const message = `A Group's dispatch needs a decision model, and "${definition.model}" is ${what}. ${remedy}`;
    problem = new DowncityError("DECISION_MODEL_REQUIRED", message);
  }
  return { members: found.filter((agent) => agent !== undefined), model, model_name, problem };
}
