import { mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Agent, type AgentOptions } from "@downcity/host";
import type { Query, Session, Shown } from "@downcity/plugin-api";
import { run_all } from "@downcity/support";
import { LocalStorage, Shell, Workspace } from "@downcity/workspace";
import type { Sandbox } from "@downcity/workspace/protocol";
import { Conversation, type Outcome } from "./conversation.ts";
import { type ScriptedModel, scripted_model } from "./scripted-model.ts";

export interface TempWorkspaceOptions {
  /** The project's files, by relative path. */
  files?: Record<string, string | Uint8Array>;
  env?: Record<string, string>;
  /** Left out, the Workspace has no Shell. */
  sandbox?: Sandbox;
}

export interface TempWorkspace extends AsyncDisposable {
  readonly workspace: Workspace;
  readonly path: string;
  /** Deletes the project and its private storage. */
  dispose(): Promise<void>;
}

/** A real Workspace on a temporary folder, with private storage of its own beside it. */
export async function temp_workspace({ files = {}, env, sandbox }: TempWorkspaceOptions = {}): Promise<TempWorkspace> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), "downcity-")));
  const path = join(folder, "project");
  for (const name of [".", ...Object.keys(files).map(dirname)]) await mkdir(join(path, name), { recursive: true });
  for (const [name, content] of Object.entries(files)) await writeFile(join(path, name), content);
  const storage = new LocalStorage({ root: join(folder, "storage") });
  const workspace = new Workspace({ id: "test", path, env, storage, shell: sandbox && new Shell({ sandbox }) });
  const dispose = () => rm(folder, { recursive: true, force: true });
  return { workspace, path, dispose, [Symbol.asyncDispose]: dispose };
}

/** It also takes the Agent's options, such as `plugins`. */
export interface TestHostOptions extends TempWorkspaceOptions, Partial<AgentOptions> {
  /** What the model says, as for `scripted_model`. */
  replies?: Parameters<typeof scripted_model>[0];
}

/**
 * Prompts, commands and answers all go to one session. Each returns when its work has ended, or as soon as that waits
 * for an answer or an approval that no `on_question` or `on_approval` callback gives.
 */
export interface TestHost extends TempWorkspace {
  /** A restart replaces this and `workspace`. */
  readonly agent: Agent;
  readonly model: ScriptedModel;
  /** Runs a tool by its final name, such as `notes_add`, outside the session. */
  call<Output = unknown>(name: string, input?: unknown): Promise<Output>;
  prompt(query: Query): Promise<Outcome>;
  /** Runs `/name args`, and the turn that it starts, if any. Throws what the command throws. */
  command(name: string, args?: string): Promise<Outcome>;
  /** Answers the question that waits, and goes on. */
  answer(value: unknown): Promise<Outcome>;
  decline(): Promise<Outcome>;
  /** Approves the call that waits, and goes on. */
  approve(options?: { always?: boolean }): Promise<Outcome>;
  deny(reason?: string): Promise<Outcome>;
  /** The markdown that plugins display now, in one place or in all. */
  shown(place?: Shown["place"]): Promise<string[]>;
  session(): Promise<Session>;
  /**
   * Disposes the Agent and starts a new one, with the same project, storage, session and script. What waited for the
   * user still waits. `changes` replace the Agent's options, as with a plugin's next version.
   */
  restart(changes?: Partial<Omit<AgentOptions, "id">>): Promise<void>;
}

/** A real Agent that has entered a temporary Workspace. Only the model is scripted. */
export async function test_host({
  files,
  env,
  sandbox,
  replies = [],
  ...given
}: TestHostOptions = {}): Promise<TestHost> {
  const model = scripted_model(replies);
  let options: AgentOptions = { id: "test", model, ...given };
  let agent = new Agent(options);
  const temp = await temp_workspace({ files, env, sandbox });
  let { workspace } = temp;
  const dispose = () => run_all([() => agent.dispose(), temp.dispose]);
  await agent.enter(workspace).catch(async (error) => {
    await dispose();
    throw error;
  });

  let session_id: string | undefined;
  let opened: Promise<Conversation> | undefined;
  async function open(): Promise<Conversation> {
    const { sessions } = agent;
    const session = await (session_id ? sessions.get(session_id, { workspace }) : sessions.create({ workspace }));
    session_id = session.id;
    return new Conversation(session, options);
  }
  const conversation = () => (opened ??= open());

  return {
    path: temp.path,
    get agent() {
      return agent;
    },
    get workspace() {
      return workspace;
    },
    model,
    call: (name, input) => agent.call_tool({ workspace, name, input }),
    prompt: async (query) => (await conversation()).prompt(query),
    command: async (name, args) => (await conversation()).command(name, args),
    answer: async (value) => (await conversation()).answer({ value }),
    decline: async () => (await conversation()).answer({ declined: true }),
    approve: async (options) => (await conversation()).respond({ ...options, approved: true }),
    deny: async (reason) => (await conversation()).respond({ approved: false, reason }),
    async shown(place) {
      const all = await (await conversation()).session.shown();
      return all.filter((shown) => !place || shown.place === place).map(({ markdown }) => markdown);
    },
    session: async () => (await conversation()).session,
    async restart(changes) {
      const next = new Agent({ ...options, ...changes });
      await agent.dispose();
      options = { ...options, ...changes };
      agent = next;
      workspace = workspace.sibling();
      opened = undefined;
      await agent.enter(workspace);
    },
    dispose,
    [Symbol.asyncDispose]: dispose,
  };
}
