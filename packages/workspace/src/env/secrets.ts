import type { Stats } from "node:fs";
import { canonical, peek } from "../files/paths.ts";
import { read_settings } from "../files/text.ts";
import { tracked } from "../policy/tracked.ts";
import { parse_env } from "./env-file.ts";
import { PROVIDER_KEYS } from "./provider-keys.ts";

/** Redacting a stand-in such as `none`, or a phrase that an agent put in `.env`, would blank out ordinary text. */
const KEY_SHAPE = /^\S{8,}$/;
/** `values` is asked for every event, too often to look at the disk each time. */
const FRESH_MS = 50;
/** Where a value is not in use, a shorter one is taken for a stand-in, as in `OPENAI_API_KEY=your-key`. */
const REAL_KEY_LENGTH = 30;

export interface SecretFile {
  path: string;
  stats: Stats;
}

interface EnvFile extends SecretFile {
  text: string;
  /** With those that are commented out or set again further down. */
  assignments: [string, string][];
}

/** The secrets known so far. One that has been seen stays known, because a replaced key may still be valid. */
export class Secrets {
  readonly #names: Set<string>;
  readonly #env_files = new Map<string, () => EnvFile | undefined>();
  readonly #holders = new Set<string>();
  #values: readonly string[];
  #checked_at = Number.NEGATIVE_INFINITY;

  constructor(given: Readonly<Record<string, string>>, env_files: string[]) {
    this.#names = new Set([...PROVIDER_KEYS, ...Object.keys(given)]);
    this.#values = Object.freeze([...new Set(Object.values(given))].filter(Boolean));
    for (const path of env_files) this.#env_files.set(path, this.#track(path, true));
  }

  /** Looks into one more file from now on, whose variables are not the Workspace's. */
  consider(path: string): void {
    if (this.#env_files.has(path) || !peek(path)) return;
    const read = this.#track(path, false);
    this.#env_files.set(path, read);
    const file = read();
    if (file) this.#judge(file);
  }

  /** The same array until there is a new one. */
  values(): readonly string[] {
    const now = performance.now();
    if (now - this.#checked_at > FRESH_MS) {
      this.#checked_at = now;
      for (const name of PROVIDER_KEYS) this.#learn(process.env[name]);
      this.files();
    }
    return this.#values;
  }

  covers(name: string, value: string): boolean {
    return (value !== "" && this.#names.has(name)) || this.#values.includes(value) || this.#occurs_in(value);
  }

  /** The `.env` files that hold a secret right now. */
  files(): SecretFile[] {
    const files = [...this.#env_files.values()].map((read) => read()).filter((file) => file !== undefined);
    return files.filter((file) => this.#judge(file));
  }

  /** Whether this is a file that `files` has listed, under whatever name it has now. */
  was_held_by(stats: Stats): boolean {
    return this.#holders.size > 0 && this.#holders.has(identity(stats));
  }

  #judge({ text, assignments, stats }: EnvFile): boolean {
    const has_secret = this.#occurs_in(text) || assignments.some((it) => this.covers(...it));
    if (has_secret) this.#holders.add(identity(stats));
    else this.#holders.delete(identity(stats));
    return has_secret;
  }

  #occurs_in(text: string): boolean {
    return this.#values.some((secret) => secret.length >= 8 && text.includes(secret));
  }

  #learn(value: string | undefined): void {
    if (!value || !KEY_SHAPE.test(value) || this.#values.includes(value)) return;
    this.#values = Object.freeze([...this.#values, value]);
  }

  #track(path: string, is_in_use: boolean): () => EnvFile | undefined {
    return tracked((watch) => {
      watch(path);
      if (!peek(path)) return undefined;
      const real = canonical(path);
      if (real !== path) watch(real);
      const stats = peek(real);
      if (!stats?.isFile()) return undefined;
      const text = text_or_nothing(real);
      const assignments = [...Object.entries(is_in_use ? parse_env(text) : {}), ...this.#real_keys(text)];
      for (const [name, value] of assignments) if (this.#names.has(name)) this.#learn(value);
      return { path: real, stats, text, assignments };
    });
  }

  #real_keys(text: string): [string, string][] {
    return text
      .split(/[\r\n]+/)
      .flatMap((line) => Object.entries(parse_env(line.replace(/^[\s#]+/, ""))))
      .filter(([name, value]) => this.#names.has(name) && value.length >= REAL_KEY_LENGTH);
  }
}

function identity({ dev, ino, birthtimeMs }: Stats): string {
  return `${dev}:${ino}:${birthtimeMs}`;
}

function text_or_nothing(path: string): string {
  try {
    return read_settings(path);
  } catch {
    return "";
  }
}
