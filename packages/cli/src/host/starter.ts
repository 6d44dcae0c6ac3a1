// What a project gets when nobody has chosen: with no config, and in the one that `init` writes.
import { existsSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Config, ProjectNeeds } from "@downcity/agent/config";
import { is_env_file, LocalStorage, read_env_file } from "@downcity/workspace";
import { unless_failed } from "@downcity/workspace/checks";
import { note, style } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";

export const PRESET = "@downcity/preset-coding";

export const MODELS = [
  { key: "ANTHROPIC_API_KEY", model: "anthropic/claude-sonnet-5" },
  { key: "OPENAI_API_KEY", model: "openai/gpt-5.5" },
  { key: "GOOGLE_GENERATIVE_AI_API_KEY", model: "google/gemini-pro-latest" },
] as const;

export const NO_KEY = `No provider's key is set. Export one of ${MODELS.map(({ key }) => key).join(", ")}, or pass --model.`;

/** A model for each key that is set. Exported keys come first, as a cloned project's `.env` may hold somebody else's. */
export function models_with_keys(folder: string): string[] {
  const sources: Record<string, string | undefined>[] = [process.env, read_env_file(join(folder, ".env"))];
  return sources.flatMap((variables) => MODELS.filter(({ key }) => variables[key]).map(({ model }) => model));
}

export function model_by_key(folder: string): string | undefined {
  return models_with_keys(folder)[0];
}

/**
 * Whether the project has files such as `.env.test`. Its tools then choose among them, and leave alone a variable that
 * is set already, so passing on `.env` would run the tests on the development database.
 */
export function has_env_modes(folder: string): boolean {
  return readdirSync(folder).some((name) => /^\.env[._-]|.\.env$/.test(name) && is_env_file(name));
}

/** The config of a project that has none. */
export async function starter_config({ path, needs_sandbox }: ProjectNeeds): Promise<Config> {
  return {
    sandbox: needs_sandbox ? await working_sandbox() : undefined,
    workspace: has_env_modes(path) ? { env_file: false } : {},
    agents: { main: { model: model_by_key(path), plugins: [PRESET] } },
  };
}

/** Trying the local sandbox takes a moment, so its success is remembered. */
async function working_sandbox(): Promise<string> {
  const marker = join(new LocalStorage().local_root, "cache", "local-sandbox-works");
  if (existsSync(marker)) return "local";
  const { ok, detail } = await (await import("./probe.ts")).probe_shipped("local");
  if (!ok) {
    note(style("yellow", plain(`Commands run in the isolate sandbox, without your own programs. ${detail}`)));
    return "vm";
  }
  await new LocalStorage().scope(["cache"]).local_folder([]);
  unless_failed(() => writeFileSync(marker, ""));
  return "local";
}
