// A claim says that a turn is at work, so that a scan in any process knows whose the changes are.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, sep } from "node:path";
import { start_heartbeat } from "./heartbeat.ts";
import type { Owner } from "./store/history.ts";
import { unless_failed } from "./tree/paths.ts";

const HEARTBEAT_MS = 200;
/** A killed host's commands may have lived this long after its last heartbeat. */
const SLACK_MS = 1000;
/** After this long with no heartbeat a claim is dead, even if some process has its pid. */
const SILENCE_MS = 60_000;

export interface Claim extends Owner {
  /** A turn's claim lasts from its first call to its end. A call's lasts while the call runs. */
  span: "turn" | "call";
  /** All that the call can change, if that is known. */
  paths?: readonly string[] | undefined;
  /** When the turn's first call began. */
  since: number;
}

export interface StoredClaim extends Claim {
  file: string;
  /** Set if its process has died: the last time at which its call can have changed anything. */
  ended_at?: number | undefined;
  /** The calls of other Agents that have run at the same time. */
  beside: Claim[];
}

/**
 * The calls under way in this process, by their claims' files. Each Agent has claims of its own, so only here do a Group's
 * members learn that they worked on one project at once.
 */
const running = new Map<string, { project: string; claim: Claim; beside: Claim[] }>();

/** The claims of all processes, as a file each. */
export class Claims {
  readonly #folder: string;
  readonly #project: string;
  /** Those made here, by file. */
  readonly #own = new Map<string, { claim: Claim; heartbeat: NodeJS.Timeout }>();

  constructor(data_path: string, project: string) {
    this.#project = project;
    this.#folder = join(data_path, "claims");
    mkdirSync(this.#folder, { recursive: true });
  }

  /** Returns the file, which `remove` takes. */
  add(claim: Claim): string {
    const file = join(this.#folder, randomUUID());
    writeFileSync(file, JSON.stringify({ ...claim, pid: process.pid }));
    const heartbeat = start_heartbeat(file, claim.span === "call" ? HEARTBEAT_MS : SILENCE_MS / 6);
    this.#own.set(file, { claim, heartbeat });
    if (claim.span === "call") {
      const others = [...running]
        .filter(([other, { project }]) => project === this.#project && dirname(other) !== this.#folder)
        .map(([, other]) => other);
      for (const other of others) other.beside.push(claim);
      running.set(file, { project: this.#project, claim, beside: others.map((other) => other.claim) });
    }
    return file;
  }

  remove(file: string): void {
    clearInterval(this.#own.get(file)?.heartbeat);
    this.#own.delete(file);
    running.delete(file);
    rmSync(file, { force: true });
  }

  all(): StoredClaim[] {
    return readdirSync(this.#folder).flatMap((name) => {
      const file = this.#folder + sep + name;
      const claim = this.#own.get(file)?.claim ?? unless_failed(() => read_claim(file));
      return claim ? { ...claim, file, beside: running.get(file)?.beside ?? [] } : [];
    });
  }
}

function read_claim(file: string): Claim & Pick<StoredClaim, "ended_at"> {
  const { pid, ...claim } = JSON.parse(readFileSync(file, "utf8"));
  const seen_at = statSync(file).mtimeMs;
  const is_running =
    unless_failed(() => process.kill(pid, 0)) && seen_at >= (pid === process.pid ? performance.timeOrigin : 0);
  return { ...claim, ended_at: is_running && Date.now() - seen_at < SILENCE_MS ? undefined : seen_at + SLACK_MS };
}
