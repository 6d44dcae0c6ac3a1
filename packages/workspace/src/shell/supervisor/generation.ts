import type { PathPolicy } from "../../protocol/files.ts";
import type { SandboxCommand, SandboxProcess } from "../../protocol/sandbox.ts";
import type { Backend, Launch } from "./enclosure.ts";
import { sandbox_restarted } from "./errors.ts";
import { Guard } from "./guard.ts";
import { Supervisor } from "./supervisor.ts";

/** A supervisor, for as long as the mounts that it started with still give the protection that is due. */
export class Generation {
  readonly supervisor: Supervisor;
  readonly #policy: PathPolicy;
  readonly #guard: Guard | undefined;
  readonly #running = new Set<SandboxCommand>();
  #notes: string[] = [];
  #retired: Error | undefined;

  private constructor(supervisor: Supervisor, policy: PathPolicy, guard: Guard | undefined) {
    this.supervisor = supervisor;
    this.#policy = policy;
    this.#guard = guard;
    guard?.watch(() => this.#inspect());
  }

  static async start(backend: Backend, launch: Launch, on_close: () => void): Promise<Generation> {
    const planned = backend.plan(launch);
    const layout = planned && launch.scratch.git.prepare(planned, launch.scratch.empty);
    const guard = layout && new Guard(layout);
    const enclosure = await backend.start(launch, layout);
    const supervisor = await Supervisor.start(enclosure, launch.scratch.git.bin, () => {
      guard?.close();
      guard?.undo(false);
      on_close();
    });
    return new Generation(supervisor, launch.policy, guard);
  }

  /** If not, commands under way may finish, and then everything else in the enclosure ends. */
  is_fit_for(policy: PathPolicy): boolean {
    this.#inspect();
    if (this.#guard && !this.#retired && !this.supervisor.closed) {
      const path = this.#guard.appeared() ?? (policy === this.#policy ? undefined : difference(this.#policy, policy));
      if (path) this.#retired = sandbox_restarted(`the protection of ${path} changed`);
      this.#close_if_done();
    }
    return !this.#retired && !this.supervisor.closed;
  }

  async spawn(command: SandboxCommand, policy: () => PathPolicy): Promise<SandboxProcess> {
    const finish = () => {
      if (this.#guard?.appeared()) this.#inspect();
      this.#running.delete(command);
      for (const note of this.#notes.splice(0)) command.on_data("stderr", Buffer.from(`downcity: ${note}\n`));
      this.#close_if_done();
    };
    this.#running.add(command);
    const child = await this.supervisor.spawn(command).catch((error) => {
      finish();
      throw error;
    });
    const exited = child.exited.finally(finish);
    exited.catch(() => {});
    return {
      ...child,
      exited,
      write: async (text) => {
        if (this.is_fit_for(policy())) return child.write(text);
        await child.kill();
        await exited.catch(() => {});
      },
    };
  }

  #inspect(): void {
    if (!this.#guard) return;
    const lapsed = this.#guard.lapsed();
    if (lapsed) this.#close(sandbox_restarted(`the host replaced ${lapsed}`));
    this.#notes = [...new Set([...this.#notes, ...this.#guard.undo(!lapsed && this.#running.size > 0)])].slice(-10);
  }

  #close_if_done(): void {
    if (this.#retired && [...this.#running].every((command) => command.interactive)) this.#close(this.#retired);
  }

  #close(reason: Error): void {
    // Whoever closes the sandbox waits for this same promise, and is told if it fails.
    this.supervisor.close(reason).catch(() => {});
  }
}

function difference(before: PathPolicy, after: PathPolicy): string | undefined {
  for (const key of ["hidden", "read_only", "git_folders"] as const) {
    const [path] = new Set(before[key]).symmetricDifference(new Set(after[key]));
    if (path) return path;
  }
  return before.work_tree === after.work_tree ? undefined : (after.work_tree ?? before.work_tree);
}
