import type { GenerateOptions } from "@downcity/plugin-api";
import type { Redactor } from "@downcity/support/secrets";
import type { Env, JsonValue, WorkspaceLike } from "@downcity/workspace/protocol";
import { generate, type ModelHost } from "../model/call.ts";
import type { Origin, Snapshot } from "../tools/context.ts";
import { run_tool } from "../tools/pipeline.ts";
import type { Toolset } from "../tools/toolset.ts";

export interface SnapshotHost extends ModelHost {
  readonly workspace: WorkspaceLike;
  readonly context: object;
  snapshot(): WorkspaceSnapshot;
}

/** A Workspace's tools, hooks and environment at one moment. */
export class WorkspaceSnapshot implements Snapshot, Disposable {
  readonly toolset: Toolset;
  readonly env: Env;
  readonly redactor: Redactor;
  readonly context: object;
  readonly #host: SnapshotHost;

  constructor(host: SnapshotHost, toolset: Toolset) {
    this.#host = host;
    this.toolset = toolset;
    this.env = host.workspace.get_env();
    this.redactor = host.redactor;
    this.context = host.context;
  }

  /** Until it is disposed, none of its plugins leaves. */
  hold(): this {
    this.toolset.users.begin();
    return this;
  }

  [Symbol.dispose](): void {
    this.toolset.users.end();
  }

  readonly names_of = (path: string): string[] => this.#host.workspace.names_of?.(path) ?? [path];

  async call_tool(origin: Origin, name: string, input: unknown): Promise<JsonValue> {
    using snapshot = this.#usable().hold();
    return (await run_tool(snapshot, origin, { call_id: crypto.randomUUID(), name, input })).output;
  }

  async generate(origin: Origin, options: GenerateOptions) {
    using snapshot = this.#usable().hold();
    return await generate(this.#host, snapshot, origin, options);
  }

  /** A context may outlive its step, and by then a plugin of this snapshot may have left. */
  #usable(): WorkspaceSnapshot {
    return this.toolset.users.busy ? this : this.#host.snapshot();
  }
}
