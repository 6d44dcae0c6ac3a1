import { channel } from "node:diagnostics_channel";
import { MAX_SWEEP_GAP_MS } from "../../policy/folder-index.ts";
import { DowncityError } from "../../protocol/errors.ts";
import type { PathPolicy } from "../../protocol/files.ts";
import {
  EXPOSURE_CHANNEL,
  type Exposure,
  type SandboxCommand,
  type SandboxContext,
  type SandboxProcess,
} from "../../protocol/sandbox.ts";
import type { Backend, Launch } from "./enclosure.ts";
import { sandbox_restarted } from "./errors.ts";
import { read_only_layout } from "./layout.ts";
import { git_files } from "./paths.ts";
import { create_placeholders, ProtectionMonitor } from "./protection.ts";
import { Supervisor } from "./supervisor.ts";

/** How long after the last command the enclosure is first asked for background jobs, and how often while it has some. */
const FIRST_PROBE_MS = 5;
const PROBE_MS = 1000;
/** Covers a job that ends before the first probe. */
const PROBE_SLACK_MS = 15;
const FOREVER = Number.MAX_SAFE_INTEGER;

const exposures = channel(EXPOSURE_CHANNEL);

/** One enclosure with its supervisor. It is replaced when its mounts no longer match the policy. */
export class Generation {
  readonly supervisor: Supervisor;
  readonly #context: SandboxContext;
  readonly #policy: PathPolicy;
  readonly #monitor: ProtectionMonitor | undefined;
  readonly #running = new Set<SandboxCommand>();
  /** The last time at which a command or a background job was alive. */
  #alive_until = 0;
  /** When one of them last ended. */
  #ended_at = 0;
  #has_jobs = false;
  /** Some of git's files are watched in place of mounts, for the sake of a session or a background job. */
  #is_outdated = false;
  #probe_timer: NodeJS.Timeout | undefined;
  #notes: string[] = [];
  #retired: Error | undefined;
  #closing: Promise<void> | undefined;

  private constructor(
    supervisor: Supervisor,
    context: SandboxContext,
    policy: PathPolicy,
    monitor: ProtectionMonitor | undefined,
  ) {
    this.supervisor = supervisor;
    this.#context = context;
    this.#policy = policy;
    this.#monitor = monitor;
    monitor?.watch(() => {
      if (this.#alive_until === FOREVER) monitor.heartbeat();
      this.#inspect();
      // The policy lists a repository deep in a large project only at its next sweep.
      const is_recent = Date.now() - this.#ended_at < MAX_SWEEP_GAP_MS + PROBE_MS;
      if ((is_recent || this.#is_outdated) && !this.#has_foreground()) this.#inspect_repositories();
    });
  }

  static async start(
    context: SandboxContext,
    backend: Backend,
    launch: Launch,
    on_close: () => void,
  ): Promise<Generation> {
    let planned = backend.plan(launch);
    if (launch.read_only && !planned)
      throw new DowncityError("SANDBOX_UNAVAILABLE", "A sandbox that confines nothing cannot run a read-only command.");
    if (planned && !launch.read_only && create_placeholders(planned)) planned = backend.plan(launch);
    let layout = planned && launch.scratch.git.prepare(planned, launch.scratch.empty);
    if (layout && launch.read_only) layout = read_only_layout(layout, [context.home_path, launch.scratch.temp]);
    const monitor = layout && new ProtectionMonitor(context, layout, launch.read_only);
    const enclosure = await backend.start(launch, layout);
    const supervisor = await Supervisor.start(enclosure, launch.scratch.git.bin, () => {
      on_close();
      generation.#after_close();
    });
    const generation: Generation = new Generation(supervisor, context, launch.policy, monitor);
    return generation;
  }

  /** Set once the enclosure has begun to close. Settles when changes to protected files have been set aside. */
  get closing(): Promise<void> | undefined {
    return this.#closing;
  }

  /**
   * Whether the mounts match `policy`. If not, running commands may finish, and then the enclosure closes. A change to
   * git's own files can wait until no session or background job is left.
   */
  can_enforce(policy: PathPolicy): boolean {
    this.#inspect();
    if (this.#monitor && !this.#retired && !this.supervisor.closed) {
      const changed = policy === this.#policy ? [] : differences(this.#policy, policy);
      const is_in_use = this.#has_jobs || [...this.#running].some((command) => command.interactive);
      const of_git = changed.length > 0 ? git_files([...this.#policy.read_only, ...policy.read_only]) : undefined;
      const can_wait = is_in_use && changed.every((path) => of_git?.has(path));
      this.#is_outdated = can_wait && changed.length > 0;
      const path = this.#monitor.appeared() ?? (can_wait ? undefined : (changed[0] ?? this.#monitor.released));
      if (path) {
        this.#retired = sandbox_restarted(`the protection of ${path} changed`);
        this.#inspect_repositories();
      }
      this.#close_if_done();
    }
    return !this.#retired && !this.supervisor.closed;
  }

  async spawn(command: SandboxCommand): Promise<SandboxProcess> {
    const finish = () => {
      this.#running.delete(command);
      this.#ended_at = Date.now();
      this.#inspect();
      if (!this.#has_foreground()) this.#inspect_repositories();
      if (this.#running.size === 0) this.#probe_in(FIRST_PROBE_MS, Date.now() + PROBE_SLACK_MS);
      for (const note of this.#notes.splice(0)) command.on_data("stderr", Buffer.from(`downcity: ${note}\n`));
      this.#close_if_done();
    };
    this.#running.add(command);
    this.#alive_until = FOREVER;
    this.#monitor?.heartbeat();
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
        if (this.can_enforce(this.#context.policy())) return child.write(text);
        await child.kill();
        await exited.catch(() => {});
      },
    };
  }

  #inspect(): void {
    if (!this.#monitor || this.supervisor.closed) return;
    const lapsed = this.#monitor.lapsed();
    const notes = this.#alive_until === FOREVER ? this.#monitor.release(lapsed) : [];
    notes.push(...this.#monitor.revert_unmounted(this.#alive_until));
    this.#report(notes);
    const [replaced] = lapsed.length > 0 ? this.#monitor.lapsed() : [];
    if (replaced || notes.length > 0) {
      const cause = replaced ? `the host replaced ${replaced}` : "git's config or hooks changed";
      this.#closing = this.#close(sandbox_restarted(cause));
      this.#report_exposure(FOREVER);
    } else this.#report(this.#monitor.revert_paths(this.#alive_until));
  }

  /** Sets aside the hooks and settings of new repositories. It runs between commands, as a test suite may need them. */
  #inspect_repositories(): void {
    if (!this.#monitor || this.supervisor.closed) return;
    const policy = this.#context.policy();
    if (policy === this.#policy && !this.#monitor.released) return;
    this.#report(this.#monitor.revert_repositories(this.#alive_until, policy));
  }

  #probe_in(ms: number, alive_until: number): void {
    if (!this.#monitor || this.supervisor.closed) return;
    this.#alive_until = alive_until;
    clearTimeout(this.#probe_timer);
    this.#probe_timer = setTimeout(() => this.#probe().catch(() => {}), ms).unref();
  }

  /** Checks for background jobs. While one is alive, a change to a protected path counts as a command's. */
  async #probe(): Promise<void> {
    const timer = this.#probe_timer;
    if (this.#running.size > 0) return;
    const has_jobs = await this.supervisor.has_processes();
    if (this.#running.size > 0 || timer !== this.#probe_timer || this.supervisor.closed) return;
    this.#has_jobs = has_jobs;
    if (has_jobs) this.#probe_in(PROBE_MS, FOREVER);
    this.#inspect();
    this.#inspect_repositories();
    if (has_jobs) return;
    this.#ended_at = Date.now();
    this.#alive_until = Math.min(this.#alive_until, this.#ended_at);
  }

  #after_close(): void {
    clearTimeout(this.#probe_timer);
    this.#report_exposure(Date.now());
    this.#alive_until = Math.min(this.#alive_until, Date.now());
    this.#report(this.#monitor?.close(this.#alive_until) ?? []);
  }

  #report_exposure(until: number): void {
    if (this.#alive_until !== FOREVER || this.#monitor?.is_read_only) return;
    for (const path of this.#monitor?.lapsed() ?? []) exposures.publish({ path, until } satisfies Exposure);
  }

  /** Reports notes to the user at once, and to the model with the result of the next command that ends. */
  #report(notes: string[]): void {
    for (const note of notes) if (!this.#notes.includes(note)) this.#context.progress(note);
    if (notes.length > 0) this.#notes = [...new Set([...this.#notes, ...notes])].slice(-10);
  }

  #has_foreground(): boolean {
    return [...this.#running].some((command) => !command.interactive);
  }

  #close_if_done(): void {
    const reason = this.#retired;
    if (reason && !this.#has_foreground())
      this.#closing ??= this.#probe()
        .catch(() => {})
        .then(() => this.#close(reason));
  }

  #close(reason: Error): Promise<void> {
    // Whoever closes the sandbox waits for this same promise, and is told if it fails.
    return this.supervisor.close(reason).catch(() => {});
  }
}

function differences(before: PathPolicy, after: PathPolicy): string[] {
  const lists = (policy: PathPolicy) => [policy.hidden, policy.read_only, policy.git_folders, [policy.work_tree ?? ""]];
  const now = lists(after);
  return lists(before).flatMap((list, index) =>
    [...new Set(list).symmetricDifference(new Set(now[index]))].filter(Boolean),
  );
}
