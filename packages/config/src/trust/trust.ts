import { hash, randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LocalStorage } from "@downcity/workspace";
import { unless_failed } from "@downcity/workspace/checks";
import { type Awaitable, DowncityError } from "@downcity/workspace/protocol";
import { digest_of, type ModuleGraph } from "../code/module-graph.ts";
import { installed_package } from "../code/packages.ts";
import { type Fingerprint, fingerprint_package } from "./fingerprint.ts";
import { agent_may_have_written } from "./runs.ts";

const FORMAT = 1;

export interface TrustChange {
  /** A file, or a package's folder. */
  path: string;
  change: "new" | "changed" | "removed";
}

export interface TrustRequest {
  /** The project's folder, if it has no config. */
  config_path: string;
  /** The user has never trusted a config at this path. */
  first_time: boolean;
  changes: TrustChange[];
}

/** Asked before anything runs, unless all is as the user last trusted it. Only `true` trusts. */
export type OnTrust = (request: TrustRequest) => Awaitable<boolean>;

interface TrustRecord {
  format: number;
  config_path: string;
  code: Record<string, Fingerprint>;
  /** Modules that were refused at run time, such as computed imports. They are not trusted until they are in `code`. */
  wanted: string[];
}

/** What the user has agreed to run for one config. */
export class Trust {
  readonly #config_path: string;
  /** Always on this machine, whatever storage a config names. */
  readonly #file: string;
  /** When each package was last found as the user trusted it, which saves reading it again for each of its files. */
  readonly #verified_at = new Map<string, number>();

  constructor(config_path: string) {
    this.#config_path = config_path;
    this.#file = join(new LocalStorage().local_root, "trust", `${hash("sha256", config_path)}.json`);
  }

  /** Completes the graph, and returns once the user trusts all of it but what is their `own`. */
  async check(graph: ModuleGraph, on_trust: OnTrust, also: string[], own: ReadonlySet<string>): Promise<void> {
    const record = this.#read();
    const wanted = [...new Set([...(record?.wanted ?? []), ...also])].filter((path) => existsSync(path));
    for (const path of wanted) graph.add(path);

    const before = record?.code ?? {};
    const code: TrustRecord["code"] = {};
    for (const [path, digest] of graph.files) if (!own.has(path)) code[path] = { digest };
    for (const folder of graph.packages.difference(own)) code[folder] = fingerprint_package(folder, before[folder]);
    if (Object.keys(code).length === 0) return;

    const changes = Object.keys({ ...code, ...before })
      .filter((path) => code[path]?.digest !== before[path]?.digest)
      .map((path): TrustChange => ({ path, change: !before[path] ? "new" : code[path] ? "changed" : "removed" }));
    const request = { config_path: this.#config_path, first_time: !record, changes };
    if (changes.length > 0 && (await on_trust(request)) !== true) throw untrusted(request);
    const next = { format: FORMAT, config_path: this.#config_path, code, wanted };
    if (JSON.stringify(next) === JSON.stringify(record)) return;
    await new LocalStorage().scope(["trust"]).local_folder([]);
    this.#write(next);
  }

  /** The error for an untrusted file that trusted code tried to load. The next check asks the user about it. */
  refuse(path: string): DowncityError {
    const known = this.#read()?.code[path] !== undefined;
    if (!known) this.#want(path);
    const changes: TrustChange[] = [{ path, change: known ? "changed" : "new" }];
    return untrusted({ config_path: this.#config_path, first_time: false, changes });
  }

  /** Whether an agent may have written this version of a file, and the user has not trusted it since. */
  is_suspect(path: string): boolean {
    if (!agent_may_have_written(path)) return false;
    const folder = installed_package(path);
    const trusted = this.#read()?.code[folder ?? path];
    if (!trusted) return true;
    if (!folder) return trusted.digest !== digest_of(readFileSync(path));
    if (statSync(path).ctimeMs < (this.#verified_at.get(folder) ?? 0)) return false;
    const now = Date.now();
    if (trusted.digest !== fingerprint_package(folder, trusted).digest) return true;
    this.#verified_at.set(folder, now);
    return false;
  }

  /** The error for a file that `is_suspect`. The next check asks the user about it. */
  refuse_suspect(path: string): DowncityError {
    this.#want(path);
    const fault = `${path} changed while an agent could write it, so DOWNCITY_TRUST=1 does not cover it`;
    return new DowncityError("CONFIG_UNTRUSTED", `${fault}. Read it, then run \`downcity trust\`.`);
  }

  revoke(): void {
    rmSync(this.#file, { force: true });
  }

  #want(path: string): void {
    const record = this.#read() ?? { format: FORMAT, config_path: this.#config_path, code: {}, wanted: [] };
    if (!record.wanted.includes(path)) this.#write({ ...record, wanted: [...record.wanted, path] });
  }

  /** A record that cannot be read trusts nothing. */
  #read(): TrustRecord | undefined {
    const record = unless_failed((): TrustRecord => JSON.parse(readFileSync(this.#file, "utf8")));
    return record?.format === FORMAT ? record : undefined;
  }

  #write(record: TrustRecord): void {
    const draft = `${this.#file}.${randomUUID()}`;
    writeFileSync(draft, JSON.stringify(record), { mode: 0o600 });
    renameSync(draft, this.#file);
  }
}

function untrusted({ config_path, first_time, changes }: TrustRequest): DowncityError {
  const listed = changes.slice(0, 5).map(({ path, change }) => `${path} (${change})`);
  if (changes.length > listed.length) listed.push(`${changes.length - listed.length} more`);
  const fault = first_time
    ? `is not trusted yet, and a config can run code and widen the sandbox. Trust would cover ${listed.join(", ")}`
    : `is no longer trusted, because of ${listed.join(", ")}`;
  const remedy = "Read it, then run `downcity trust`. In CI, set DOWNCITY_TRUST=1.";
  return new DowncityError("CONFIG_UNTRUSTED", `${config_path} ${fault}. ${remedy}`);
}
