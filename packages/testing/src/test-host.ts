import { mkdir, mkdtemp, realpath, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Agent, type AgentOptions } from "@downcity/host";
import type { AgentSession } from "@downcity/host/session";
import type { SessionEvent, TurnResult } from "@downcity/plugin-api";
import { run_all } from "@downcity/support";
import { LocalStorage, Shell, Workspace } from "@downcity/workspace";
import type { Sandbox } from "@downcity/workspace/protocol";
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

export interface TestHostOptions extends TempWorkspaceOptions, Partial<AgentOptions> {
  /** What the model says, as for `scripted_model`. */
  replies?: Parameters<typeof scripted_model>[0];
}

export interface TestHost extends TempWorkspace {
  readonly agent: Agent;
  readonly model: ScriptedModel;
  /** Runs a tool by its final name, such as `notes_add`. */
  call<Output = unknown>(name: string, input?: unknown): Promise<Output>;
  /** Runs a turn to its end. Later prompts go to the same session. */
  prompt(query: string): Promise<TurnResult & { events: SessionEvent[] }>;
}

/** A real Agent that has entered a temporary Workspace. Only the model is scripted. */
export async function test_host({
  files,
  env,
  sandbox,
  replies = [],
  ...options
}: TestHostOptions = {}): Promise<TestHost> {
  const model = scripted_model(replies);
  const agent = new Agent({ id: "test", model, ...options });
  const temp = await temp_workspace({ files, env, sandbox });
  const { workspace } = temp;
  const dispose = () => run_all([() => agent.dispose(), temp.dispose]);
  await agent.enter(workspace).catch(async (error) => {
    await dispose();
    throw error;
  });
  let session: Promise<AgentSession> | undefined;
  return {
    ...temp,
    agent,
    model,
    call: (name, input) => agent.call_tool({ workspace, name, input }),
    async prompt(query) {
      session ??= agent.sessions.create({ workspace });
      const turn = await (await session).prompt({ query });
      return { events: await Array.fromAsync(turn), ...(await turn.finished) };
    },
    dispose,
    [Symbol.asyncDispose]: dispose,
  };
}
