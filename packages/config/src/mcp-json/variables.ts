import { is_object } from "@downcity/workspace/checks";

/** `${NAME}` or `${NAME:-default}`. Some clients write `${env:NAME}`. */
const VARIABLE = /\$\{(?:env:)?([A-Za-z_]\w*|input:[\w-]+)(?::-([^{}]*))?\}/g;
/** What other clients call the project's folder. */
const PROJECT = ["workspaceFolder", "CLAUDE_PROJECT_DIR", "PWD"];

/** The variables that `value` takes from the environment. */
export function variables_in(value: unknown): string[] {
  const names = new Set<string>();
  map_texts(value, (text) => {
    for (const [, name = ""] of text.matchAll(VARIABLE)) if (!PROJECT.includes(name)) names.add(name);
    return text;
  });
  return [...names];
}

/** A copy with its variables filled in, and the names of those that have neither a value nor a default. */
export function fill_variables(value: unknown, values: Record<string, string>, root: string) {
  const missing = new Set<string>();
  const look_up = (_whole: string, name: string, fallback: string | undefined) => {
    if (PROJECT.includes(name)) return root;
    const found = Object.hasOwn(values, name) ? values[name] : fallback;
    if (found === undefined) missing.add(name);
    return found ?? "";
  };
  const filled = map_texts(value, (text) => text.replace(VARIABLE, look_up));
  return { filled, missing: [...missing] };
}

function map_texts(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === "string") return change(value);
  if (Array.isArray(value)) return value.map((item) => map_texts(item, change));
  if (!is_object(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, map_texts(item, change)]));
}
