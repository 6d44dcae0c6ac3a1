import { invalid_option, is_object } from "../checks/options.ts";
import type { Env } from "../protocol/tool.ts";
import type { Secrets } from "./secrets.ts";

/** Null, or undefined as in `process.env`, leaves a variable unset. */
export type EnvChanges = Readonly<Record<string, string | null | undefined>>;

/** A Workspace's variables: those of `.env`, or of the Workspace that made this sibling, with its own changes applied. */
export class Environment {
  #base: () => Env;
  #changes: EnvChanges;
  #snapshot: { base: Env; env: Env } | undefined;

  constructor(base: () => Env, changes: EnvChanges = {}) {
    this.#base = base;
    this.#changes = checked(changes);
  }

  get(): Env {
    const base = this.#base();
    if (this.#snapshot?.base !== base) {
      const set = Object.entries({ ...base, ...this.#changes }).filter(([, value]) => typeof value === "string");
      this.#snapshot = { base, env: Object.freeze(Object.fromEntries(set)) as Env };
    }
    return this.#snapshot.env;
  }

  set(all: EnvChanges): void {
    const nothing = {};
    this.#changes = checked(all);
    this.#base = () => nothing;
  }

  patch(some: EnvChanges): void {
    this.#changes = { ...this.#changes, ...checked(some) };
    this.#snapshot = undefined;
  }
}

/** Gives the variables that commands may see. The result is cached until a new secret becomes known. */
export function without_secrets(variables: Env, secrets: Secrets): () => Env {
  let known: readonly string[] | undefined;
  let rest = variables;
  if (Object.keys(variables).length === 0) return () => variables;
  return () => {
    if (known !== secrets.values()) {
      known = secrets.values();
      rest = Object.fromEntries(Object.entries(variables).filter((it) => !secrets.withholds(...it)));
    }
    return rest;
  };
}

function checked(changes: EnvChanges): EnvChanges {
  if (!is_object(changes)) throw invalid_option("env", "an object of names and text values", changes, { secret: true });
  for (const [name, value] of Object.entries(changes)) {
    if (name === "" || /[=\0]/.test(name)) {
      throw invalid_option("env name", 'text that is not empty, with no "=" or NUL', name.replace(/=.*/s, "=…"));
    }
    if (value === null || value === undefined || (typeof value === "string" && !value.includes("\0"))) continue;
    throw invalid_option(`env.${name}`, "text with no NUL, or null to unset it", value, { secret: true });
  }
  return { ...changes };
}
