import { host_of } from "@downcity/host";
import { logger_for, parse_records, session_key, start_rescuing, WorkspaceLog } from "@downcity/records";
import { Redactor } from "@downcity/support/secrets";
import { is_downcity_error, type WorkspaceLike } from "@downcity/workspace/protocol";
import type { ChatHeader } from "./chat/records.ts";
import type { GroupContext } from "./context.ts";
import { can_decide } from "./options.ts";

type CarryOn = (id: string, workspace: WorkspaceLike) => Promise<void>;

/** With shared storage: finds a Workspace here for each chat that a dead host left, since a Group has none of its own. */
export class ChatRescuer {
  readonly #group: GroupContext;
  readonly #carry_on: CarryOn;
  readonly #log: WorkspaceLog;
  /** The latest instance that the Group was given, by id and then by folder. */
  readonly #given = new Map<string, Map<string, WorkspaceLike>>();
  readonly #stop: (() => Promise<void>) | undefined;

  constructor(group: GroupContext, carry_on: CarryOn) {
    const { scope, settings, signal } = group;
    const redactor = Redactor.of_all(() => [...this.#given.values()].flatMap((by_path) => [...by_path.values()]));
    this.#group = group;
    this.#carry_on = carry_on;
    this.#log = new WorkspaceLog(scope, redactor, settings);
    if (!this.#able) return;
    this.#stop = start_rescuing({
      scope,
      signal,
      logger: logger_for(this.#log.write),
      rescue: (id) => this.#rescue(id),
    });
  }

  add(workspace: WorkspaceLike): void {
    this.#given.set(workspace.id, (this.#given.get(workspace.id) ?? new Map()).set(workspace.path, workspace));
  }

  forget(workspace_id: string): void {
    this.#given.delete(workspace_id);
  }

  async stop(): Promise<void> {
    await this.#stop?.();
    await this.#log.flush();
  }

  get #able(): boolean {
    const { settings } = this.#group;
    return can_decide(settings) && settings.members.every((agent) => host_of(agent).runs_jobs);
  }

  async #rescue(id: string): Promise<void> {
    if (!this.#able) return;
    const { scope, settings } = this.#group;
    const head = await scope.read(session_key(id), { limit: 1 });
    const [header] = parse_records<ChatHeader>(head?.records ?? [], `group session "${id}"`);
    const workspace_id = header?.workspace_id ?? "";
    const held = settings.members.flatMap((agent) => host_of(agent).held(workspace_id) ?? []);
    for (const workspace of [...(this.#given.get(workspace_id)?.values() ?? []), ...held]) {
      try {
        return await this.#carry_on(id, workspace);
      } catch (error) {
        if (!is_downcity_error(error, "WORKSPACE_MISMATCH")) throw error;
      }
    }
  }
}
