import { basename } from "node:path";
import { pathToFileURL } from "node:url";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { nearest } from "../file/errors.ts";
import { is_path, locate } from "./locate.ts";

const PLUGINS = "agents-md ask-user mcp memory otel permissions skills subagents task todo undo";
/** The packages of ours that a config may name. */
const OURS = [
  ...PLUGINS.split(" ").map((name) => `@downcity/plugin-${name}`),
  "@downcity/preset-coding",
  ...["docker", "local", "vm"].map((name) => `@downcity/sandbox-${name}`),
  "@downcity/storage-postgres",
  "@downcity/federation",
];

/** The error for a missing module. It never advises `npm install` of a Downcity name, which on npm is not ours. */
export function not_found(specifier: string, config_path: string): DowncityError {
  const fault = (text: string) => new DowncityError("MODULE_NOT_FOUND", text);
  if (is_path(specifier)) return fault(`There is no file ${specifier}. Paths start from the config's folder.`);
  if (locate(`./${specifier}`, config_path)) return fault(`A path starts with a dot: write ./${specifier}.`);

  const name = /^(@[^/]+\/)?[^/]+/.exec(specifier)?.[0] ?? specifier;
  const meant = ours_for(specifier);
  if (meant && meant !== name) return fault(`The package ${specifier} is not installed. Did you mean "${meant}"?`);
  if (!name.startsWith("@downcity/")) {
    return fault(`The package ${name} is not installed, or does not export ${specifier}. Run \`npm install ${name}\`.`);
  }
  const tarball = `<checkout>/dist/packs/downcity-${basename(name)}-<version>.tgz`;
  const remedy = `Run \`npm run pack\` in a Downcity checkout, then \`npm install ${tarball}\` here`;
  return fault(
    `The package ${name} is not installed. ${remedy}. Do not install it by name: that name on npm is not ours.`,
  );
}

/** Our package of which the name is a typo, or the end: `skills`, `plugin-skills`, `@downcity/skills`. */
function ours_for(specifier: string): string | undefined {
  const end = specifier.replace(/^@?downcity[/-]/, "");
  const best = nearest(specifier, OURS);
  return best && best.edits <= 2
    ? best.name
    : OURS.find((name) => name.endsWith(`/${end}`) || name.endsWith(`-${end}`));
}

/**
 * Adds the file and line, among the project's `files`, that a module failed to load at. Node has them only in the
 * stack.
 */
export function load_failure(cause: unknown, files: Iterable<string>): unknown {
  if (is_downcity_error(cause) || !(cause instanceof Error)) return cause;
  const names = [...files].flatMap((path) => [path, pathToFileURL(path).href].map((name) => ({ name, path })));
  const places = (cause.stack ?? "").split("\n").flatMap((row) =>
    names.flatMap(({ name, path }) => {
      const line = /^(?:\?reload=\d+)?:(\d+)/.exec(row.split(name)[1] ?? "")?.[1];
      return line ? [`${path}:${line}`] : [];
    }),
  );
  if (!places[0]) return cause;
  const hint = cause.message.includes("does not provide an export named")
    ? ". If it is a type, write `import type`."
    : "";
  return new DowncityError("CONFIG_INVALID", `${places[0]}: ${message_of(cause)}${hint}`, { cause });
}
