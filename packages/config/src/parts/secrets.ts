import { resolve } from "node:path";
import { as_downcity_error } from "@downcity/support";
import { is_setting, read_env_file } from "@downcity/workspace";
import { is_object } from "@downcity/workspace/checks";
import { DowncityError, Masks, message_of } from "@downcity/workspace/protocol";
import type { Settings } from "../file/schema.ts";
import type { EnvReference } from "../file/types.ts";

const is_reference = (value: unknown): value is EnvReference =>
  is_object(value) && typeof value.env === "string" && Object.keys(value).length === 1;

/** Where the host looks for secrets. `env_file: false` only keeps the file's variables from commands. */
export function env_file_path(root: string, { workspace: { env_file } }: Settings): string {
  return resolve(root, typeof env_file === "string" ? env_file : ".env");
}

/** Looks secrets up by name. `.env` is never copied into `process.env`, so nothing else in it can steer the host. */
export class Secrets {
  /** What the Workspaces must withhold and redact. A name that is not set yet has an empty value. */
  readonly found: Record<string, string> = {};
  readonly #env_file: string;
  readonly #variables: Record<string, string>;

  constructor(env_file: string) {
    this.#env_file = env_file;
    this.#variables = read_env_file(env_file);
  }

  get(name: string): string | undefined {
    return [process.env[name], this.#variables[name]].find((value) => typeof value === "string" && value !== "");
  }

  require(name: string): string {
    const value = this.get(name);
    if (value) return value;
    throw new DowncityError("SECRET_MISSING", `${name} is not set. Export it, or add it to ${this.#env_file}.`);
  }

  /** Notes every `{ env: NAME }` in a value, set or not. */
  note(value: unknown): void {
    replace_references(value, (name) => this.note_name(name));
  }

  /** Withholds a variable. A value such as `production` or `placeholder` is not masked, as it is ordinary text. */
  note_name(name: string, value = this.get(name) ?? ""): void {
    this.found[name] = is_setting(name, value) ? "" : value;
  }

  /** The error with secrets masked, as a factory may quote its options. It has no `cause`, which would show them. */
  redacted(error: unknown): unknown {
    const message = new Masks(Object.entries(this.found)).hide(message_of(error));
    return message === message_of(error) ? error : new DowncityError(as_downcity_error(error).code, message);
  }

  /** A copy with each `{ env: NAME }` replaced by its value. */
  fill<Value>(value: Value): Value {
    return replace_references(value, (name) => this.require(name)) as Value;
  }
}

/** YAML aliases can make a value cyclic, or huge when written out, so each object is visited once. */
function replace_references(value: unknown, look_up: (name: string) => unknown, copies = new Map()): unknown {
  if (is_reference(value)) return look_up(value.env);
  const is_plain = is_object(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value));
  if (!is_plain && !Array.isArray(value)) return value;
  if (copies.has(value)) return copies.get(value);
  copies.set(value, value);
  const before = Object.entries(value);
  const after = before.map(([key, item]) => [key, replace_references(item, look_up, copies)] as const);
  if (after.some(([, item], index) => item !== before[index]?.[1])) {
    copies.set(value, Array.isArray(value) ? after.map(([, item]) => item) : Object.fromEntries(after));
  }
  return copies.get(value);
}
