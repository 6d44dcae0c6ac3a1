import type { Stats } from "node:fs";
import { unless_failed } from "../checks/unless-failed.ts";
import { canonical, peek } from "../files/paths.ts";
import { read_settings } from "../files/text.ts";
import { tracked } from "../policy/tracked.ts";
import { Masks } from "../protocol/masks.ts";
import type { Env } from "../protocol/tool.ts";
import { credentials_in, is_maskable } from "./credentials.ts";
import { parse_env } from "./env-file.ts";
import { PROVIDER_KEYS } from "./provider-keys.ts";

/** How long `values` goes without checking the disk. It is called for every event. */
const FRESH_MS = 50;
/** In a line that the Workspace does not load, a shorter value counts as a placeholder, as in `OPENAI_API_KEY=your-key`. */
const REAL_KEY_LENGTH = 30;

export interface SecretFile {
  path: string;
  stats: Stats;
}

interface EnvFile extends SecretFile {
  text: string;
  /** The variables that decide whether the file is hidden. */
  assignments: [string, string][];
}

/**
 * The secrets known so far. All are masked. The host's own, which are providers' keys and those that it was given, are
 * also withheld from commands. One that has been seen stays known, because a replaced key may still be valid.
 */
export class Secrets {
  /** The names and the values that commands do not get. */
  readonly #withheld_names: Set<string>;
  readonly #withheld = new Set<string>();
  /** The variable that each value to mask was first seen in. */
  readonly #names = new Map<string, string>();
  readonly #env_files = new Map<string, () => EnvFile | undefined>();
  readonly #secret_files = new Set<string>();
  readonly #environments = new WeakSet<Env>();
  #values: readonly string[] | undefined;
  #masks: Masks | undefined;
  #checked_at = Number.NEGATIVE_INFINITY;

  constructor(given: Readonly<Record<string, string>>, env_files: string[]) {
    this.#withheld_names = new Set([...PROVIDER_KEYS, ...Object.keys(given)]);
    for (const [name, value] of Object.entries(given)) {
      if (value && is_maskable(name, value)) this.#add(name, value, true);
    }
    for (const path of env_files) this.#env_files.set(path, this.#track(path, true));
  }

  /** Masks the credentials among variables that commands get. */
  consider_env(env: Env): void {
    if (this.#environments.has(env)) return;
    this.#environments.add(env);
    for (const [name, value] of Object.entries(env)) this.#learn(name, value, false);
  }

  /** Starts to track the secrets of an env file that the Workspace does not load. */
  consider(path: string): void {
    if (this.#env_files.has(path) || !peek(path)) return;
    const read = this.#track(path, false);
    this.#env_files.set(path, read);
    const file = read();
    if (file) this.#holds_secret(file);
  }

  /** The values to mask. The same array until there is a new one. */
  values(): readonly string[] {
    const now = performance.now();
    if (now - this.#checked_at > FRESH_MS) {
      this.#checked_at = now;
      for (const name of PROVIDER_KEYS) this.#learn(name, process.env[name] ?? "", true);
      this.files();
    }
    this.#values ??= Object.freeze([...this.#names.keys()]);
    return this.#values;
  }

  name_of(value: string): string | undefined {
    return this.#names.get(value);
  }

  masks(): Masks {
    const values = this.values();
    this.#masks ??= new Masks(values.map((value) => [this.name_of(value) ?? "", value]));
    return this.#masks;
  }

  /** Whether commands must not get this variable. */
  withholds(name: string, value: string): boolean {
    return (value !== "" && this.#withheld_names.has(name)) || this.#withheld.has(value) || this.#occurs_in(value);
  }

  /** The `.env` files that hold a withheld secret right now. */
  files(): SecretFile[] {
    const files = [...this.#env_files.values()].map((read) => read()).filter((file) => file !== undefined);
    return files.filter((file) => this.#holds_secret(file));
  }

  /** Whether this is a file that `files` has listed, under whatever name it has now. */
  was_held_by(stats: Stats): boolean {
    return this.#secret_files.size > 0 && this.#secret_files.has(identity(stats));
  }

  #holds_secret({ text, assignments, stats }: EnvFile): boolean {
    const has_secret = this.#occurs_in(text) || assignments.some((it) => this.withholds(...it));
    if (has_secret) this.#secret_files.add(identity(stats));
    else this.#secret_files.delete(identity(stats));
    return has_secret;
  }

  #occurs_in(text: string): boolean {
    return this.#withheld.values().some((secret) => secret.length >= 8 && text.includes(secret));
  }

  #learn(name: string, value: string, is_withheld: boolean): void {
    if (value === "") return;
    for (const secret of credentials_in(name, value, is_withheld)) this.#add(name, secret, is_withheld);
  }

  #add(name: string, value: string, is_withheld: boolean): void {
    if (this.#names.has(value) && (!is_withheld || this.#withheld.has(value))) return;
    if (is_withheld) this.#withheld.add(value);
    this.#names.set(value, this.#names.get(value) ?? name);
    this.#values = this.#masks = undefined;
  }

  #track(path: string, is_in_use: boolean): () => EnvFile | undefined {
    return tracked((watch) => {
      watch(path);
      if (!peek(path)) return undefined;
      const real = canonical(path);
      if (real !== path) watch(real);
      const stats = peek(real);
      if (!stats?.isFile()) return undefined;
      const text = unless_failed(() => read_settings(real)) ?? "";
      const variables = Object.entries(parse_env(text));
      const lines = assignments_by_line(text);
      const assignments = [
        ...(is_in_use ? variables : []),
        ...lines.filter(([name, value]) => this.#withheld_names.has(name) && value.length >= REAL_KEY_LENGTH),
      ];
      for (const [name, value] of assignments) this.#learn(name, value, this.#withheld_names.has(name));
      for (const [name, value] of [...variables, ...lines]) this.#learn(name, value, false);
      return { path: real, stats, text, assignments };
    });
  }
}

/** Every assignment in an env file, including those that are commented out or overridden further down. */
function assignments_by_line(text: string): [string, string][] {
  return text.split(/[\r\n]+/).flatMap((line) => Object.entries(parse_env(line.replace(/^[\s#]+/, ""))));
}

function identity({ dev, ino, birthtimeMs }: Stats): string {
  return `${dev}:${ino}:${birthtimeMs}`;
}
