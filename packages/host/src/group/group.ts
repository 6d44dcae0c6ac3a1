import { DowncityError } from "@downcity/workspace/protocol";
import type { Agent } from "../agent/agent.ts";
import { ignore } from "../support/async.ts";
import { run_all } from "../support/failure.ts";
import type { GroupModel } from "./decision/model.ts";
import { MemberWorkspaces } from "./members/workspaces.ts";
import { type GroupOptions, read_group_options } from "./options.ts";
import { ChatStore } from "./store.ts";
import type { GroupSessions } from "./types.ts";

/** Several Agents in one chat. It only chooses who answers. */
export class Group {
  readonly id: string;
  readonly name: string;
  readonly instruction: string | undefined;
  readonly members: readonly Agent[];
  readonly model: GroupModel | undefined;
  readonly sessions: GroupSessions;
  readonly #store: ChatStore;
  readonly #workspaces = new MemberWorkspaces();
  readonly #life = new AbortController();
  #disposed: Promise<void> | undefined;

  constructor(options: GroupOptions) {
    const settings = read_group_options(options);
    this.id = settings.id;
    this.name = settings.name;
    this.instruction = settings.instruction;
    this.members = settings.members;
    this.model = settings.model;
    const scope = settings.storage.scope(["groups", settings.id]);
    this.#store = new ChatStore({ settings, scope, workspaces: this.#workspaces, signal: this.#life.signal });
    this.sessions = this.#store;
  }

  /** Closes the sessions, and has members leave the siblings that they entered for it. The members live on. */
  dispose(): Promise<void> {
    if (this.#disposed) return this.#disposed.catch(ignore);
    this.#life.abort(new DowncityError("GROUP_DISPOSED", `Group "${this.id}" was disposed. Make a new one.`));
    this.#disposed = run_all([() => this.#store.close(), () => this.#workspaces.leave()]);
    return this.#disposed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.dispose();
  }
}
