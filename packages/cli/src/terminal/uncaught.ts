// An error that nobody catches ends a Node process. A plugin's must not end the command, with every session in it.
import { dirname, relative } from "node:path";
import { pathToFileURL } from "node:url";
import type { LogEntry } from "@downcity/agent";
import type { Host } from "@downcity/agent/config";
import { is_downcity_error, Masks, message_of } from "@downcity/workspace/protocol";
import { note } from "./output.ts";
import { plain } from "./text.ts";

const OWN_CODE = new URL("..", import.meta.url).href;
const PLUGIN_PACKAGE = /node_modules[\\/]((?:@[^\\/]+[\\/])?(?!plugin-api)[^\\/]*plugin[^\\/]*)/;
const REPEAT_MS = 10_000;

let loaded: { host: Host; on_log(entry: LogEntry): void } | undefined;
/** Uncaught errors that came before the config's secrets were known. */
const early: unknown[] = [];
const recent = new Set<string>();

/**
 * Runs a command, and logs the errors that nobody catches from now on. It fails if such an error comes from the
 * command's own code, or if nothing is left that could finish the command.
 */
export async function run_and_log_uncaught<Result>(run: () => Promise<Result>): Promise<Result> {
  const failure = Promise.withResolvers<never>();
  const on_error = (error: unknown) => {
    try {
      if (is_own(error)) {
        process.exitCode = 1;
        failure.reject(error);
      }
      if (loaded) log(error, loaded);
      else if (early.length < 10) early.push(error);
    } catch {
      note("An error was not caught, and could not be read.");
    }
  };
  process.on("uncaughtException", on_error).on("unhandledRejection", on_error);
  process.once("beforeExit", () => {
    failure.reject(new Error("The command waits for work that can never finish. Check the plugins' promises."));
  });
  try {
    return await Promise.race([run(), failure.promise]);
  } finally {
    // These errors may hold secrets, and no config has loaded to say which values to mask.
    for (const error of early.splice(0)) note(plain(["An error was not caught.", ...frames_of(error)].join("\n")));
  }
}

/** Uncaught errors go to `on_log` from now on, with this host's secrets masked. */
export function log_uncaught(host: Host, on_log: (entry: LogEntry) => void): void {
  loaded = { host, on_log };
  for (const error of early.splice(0)) log(error, loaded);
}

function log(error: unknown, { host, on_log }: NonNullable<typeof loaded>): void {
  const { workspace } = host.agent();
  const masks = new Masks(workspace.get_secrets().map((value) => [workspace.name_secret(value) ?? "", value]));
  const lines = [`An error was not caught: ${message_of(error)}`, ...frames_of(error).slice(0, 5)];
  const message = masks.hide(lines.join("\n")).slice(0, 4000);
  // A timer may throw the same error a thousand times a second.
  if (recent.has(message)) return;
  recent.add(message);
  setTimeout(() => recent.delete(message), REPEAT_MS).unref();
  on_log({ time: new Date().toISOString(), level: "error", plugin: plugin_of(error), message });
}

function is_own(error: unknown): boolean {
  return !is_downcity_error(error) && frames_of(error)[0]?.includes(OWN_CODE) === true && !plugin_of(error);
}

/** The project's file or the plugin's package that the stack passes through, if it does. */
function plugin_of(error: unknown): string | undefined {
  const { host } = loaded ?? {};
  for (const frame of [error, Object(error).cause].flatMap(frames_of)) {
    const file = host?.local_files().find((path) => frame.includes(path) || frame.includes(pathToFileURL(path).href));
    const name = host && file ? relative(dirname(host.config_path), file) : PLUGIN_PACKAGE.exec(frame)?.[1];
    if (name) return name;
  }
  return undefined;
}

/** The lines of the stack that are not Node's own. None is part of the message. */
export function frames_of(error: unknown): string[] {
  const { stack, message } = Object(error);
  if (typeof stack !== "string" || !stack.includes(message)) return [];
  return stack.replace(message, "").match(/^ {4}at (?!.*\bnode:).*:\d+\)?$/gm) ?? [];
}
