import { in_background, Queue } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Limits } from "../options.ts";

/** A session or a chat, in which work goes on after the request that started it. */
export interface Work {
  /** Unique among those that the server has. */
  readonly key: string;
  /** How many turns and commands are under way in it. */
  running(): number;
}

interface CountedWork {
  running(): number;
  /** Requests that have been let in, and whose work `running` may not show yet. */
  starting: number;
  on_end(): void;
}

interface Usage {
  streams: number;
  readonly work: Map<string, CountedWork>;
  readonly creations: Queue;
}

const SWEEP_MS = 1000;

const too_many = (what: string, option: keyof Limits) =>
  new DowncityError("TOO_MANY_REQUESTS", `You have ${what}. The server's ${option} sets the limit.`);

/** What each user has running, open and stored. Only users who have something running or open take up memory. */
export class UserLimits {
  readonly #limits: Limits;
  readonly #users = new Map<string, Usage>();

  constructor(limits: Limits, closed: AbortSignal) {
    this.#limits = limits;
    const timer = in_background(setInterval(() => this.#sweep(), SWEEP_MS));
    closed.addEventListener("abort", () => clearInterval(timer));
  }

  /** Counts a stream until the returned function is called. `on_end` is called then, or at once on a refusal. */
  open_stream(user: string | undefined, on_end: () => void): () => void {
    if (user === undefined) return on_end;
    const usage = this.#usage(user);
    if (usage.streams >= this.#limits.max_user_streams) {
      on_end();
      throw too_many(`${usage.streams} streams open. Close one first`, "max_user_streams");
    }
    usage.streams++;
    return () => {
      usage.streams--;
      on_end();
    };
  }

  /** `hold` is called when the work begins to count, and the function that it returns when the work is over. */
  async start_work<Result>(
    user: string | undefined,
    work: Work | undefined,
    hold: () => () => void,
    start: () => Promise<Result>,
  ): Promise<Result> {
    if (user === undefined) return start();
    const { key, running } = work ?? { key: crypto.randomUUID(), running: () => 0 };
    const all = this.#usage(user).work;
    forget_ended(all);
    const known = all.get(key);
    // What joins a turn under way adds none.
    let count = Math.max(1, running() + (known?.starting ?? 0));
    for (const other of all.values()) if (other !== known) count += Math.max(1, other.running());
    const { max_user_turns } = this.#limits;
    if (count > max_user_turns) throw too_many(`${max_user_turns} turns running. Wait, or stop one`, "max_user_turns");
    const counted = known ?? { running, starting: 0, on_end: hold() };
    all.set(key, counted);
    counted.starting++;
    try {
      return await start();
    } finally {
      counted.starting--;
      forget_ended(all);
    }
  }

  /** One at a time for each user, so that requests which come together cannot pass the limit together. */
  create_session<Result>(
    user: string | undefined,
    count: () => Promise<number>,
    create: () => Promise<Result>,
  ): Promise<Result> {
    const { max_user_sessions } = this.#limits;
    if (user === undefined) return create();
    return this.#usage(user).creations.run(async () => {
      if ((await count()) < max_user_sessions) return create();
      throw too_many(`${max_user_sessions} sessions here, with the archived ones. Delete one`, "max_user_sessions");
    });
  }

  #usage(user: string): Usage {
    const usage = this.#users.get(user) ?? { streams: 0, work: new Map(), creations: new Queue() };
    this.#users.set(user, usage);
    return usage;
  }

  #sweep(): void {
    for (const [user, { streams, work, creations }] of this.#users) {
      forget_ended(work);
      if (streams + work.size === 0 && !creations.pending) this.#users.delete(user);
    }
  }
}

function forget_ended(all: Map<string, CountedWork>): void {
  for (const [key, work] of all) {
    if (work.starting + work.running() > 0) continue;
    all.delete(key);
    work.on_end();
  }
}
