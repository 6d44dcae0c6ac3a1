import { realpathSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { find_config } from "@downcity/agent/config";
import { holds_home, read_env_file } from "@downcity/workspace";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Flags } from "../host/open.ts";
import { probe_shipped, SANDBOXES } from "../host/probe.ts";
import { has_env_modes, MODELS, model_by_key, PRESET } from "../host/starter.ts";
import { trust_written } from "../host/trust.ts";
import { note, print, print_json, style } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";

const IMAGE = "node:24";

export default async function init(_args: string[], flags: Flags): Promise<void> {
  const folder = realpathSync(process.cwd());
  const existing = find_config(folder);
  if (existing && dirname(existing) === folder) {
    throw new DowncityError("CONFIG_EXISTS", `${existing} is here already. Edit it, or remove it first.`);
  }
  if (holds_home(folder)) {
    const fault = `${folder} is or holds your home folder, so an agent that works here could read your keys`;
    throw new DowncityError("INVALID_ARGUMENT", `${fault}. Run \`downcity init\` in a project's folder.`);
  }
  if (flags.model && !/^[\w-]+\/./.test(flags.model)) {
    throw new DowncityError("INVALID_ARGUMENT", `--model takes <provider>/<model id>, such as ${MODELS[0].model}.`);
  }
  const variables = { ...read_env_file(join(folder, ".env")), ...process.env };
  const model = flags.model ?? model_by_key(folder) ?? MODELS[0].model;
  const sandbox = await choose_sandbox(flags.sandbox?.replace(/^@downcity\/sandbox-/, ""));
  const config_path = join(folder, "downcity.config.yaml");
  writeFileSync(config_path, template(sandbox, model, has_env_modes(folder)), { flag: "wx" });
  const trusted = await trust_written(config_path);
  if (flags.json) return print_json({ config_path, sandbox, model, trusted });

  print(plain(`Wrote ${config_path}, with the ${sandbox} sandbox and the model ${model}.`));
  if (!trusted) note("It loads packages from this project. Look them over, then run `downcity trust`.");
  const key = MODELS.find((each) => each.model.split("/")[0] === model.split("/")[0])?.key;
  if (key && !variables[key]) note(`Export ${key}, or put it in a .env file that git ignores.`);
  note('Next: downcity run "What does this project do?"');
}

async function choose_sandbox(wanted: string | undefined): Promise<string> {
  const names = SANDBOXES.filter((name) => wanted === undefined || name === wanted);
  if (names.length === 0) throw new DowncityError("INVALID_ARGUMENT", `--sandbox takes ${SANDBOXES.join(", ")} here.`);
  for (const name of names) {
    const { ok, detail } = await probe_shipped(name, IMAGE);
    if (ok) return name;
    note(style("dim", plain(`The ${name} sandbox does not work here: ${detail}`)));
  }
  throw new DowncityError("SANDBOX_UNAVAILABLE", "No sandbox that was tried works, so nothing was written. See above.");
}

function template(sandbox: string, model: string, has_modes: boolean): string {
  const use = `"@downcity/sandbox-${sandbox}"`;
  const name = /^[\w./-]+$/.test(model) ? model : JSON.stringify(model);
  const local_server = `{ use: ${name}, options: { base_url: "http://localhost:11434/v1" } }`;
  const workspace = "workspace: { env_file: false } # The project chooses among its .env files by itself.\n";
  return `# After you edit this file, run \`downcity trust\`. \`downcity doctor\` checks it.
sandbox: ${sandbox === "docker" ? `{ use: ${use}, options: { image: "${IMAGE}" } }` : use}
${has_modes ? workspace : ""}agents:
  main:
    model: ${model.startsWith("openai-compatible/") ? local_server : name}
    plugins:
      - "${PRESET}"
      # - ./plugins/notes.ts
`;
}
