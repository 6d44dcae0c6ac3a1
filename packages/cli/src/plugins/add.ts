import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { find_config, find_project } from "@downcity/agent/config";
import { LocalStorage } from "@downcity/workspace";
import { is_object, unless_failed } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";
import type { Flags } from "../host/open.ts";
import { confirm, has_terminal } from "../terminal/input.ts";
import { note, print, print_json, style } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";
import { describe_plugin } from "../view/plugin.ts";
import type { ConfigText, Entry } from "./config-text.ts";
import { install } from "./install.ts";
import { check_shipped, is_shipped } from "./shipped.ts";
import { chosen_agent, chosen_config, folder_of, keeping_trust, use_for } from "./target.ts";

interface AddFlags extends Flags {
  user?: boolean;
  isolate: boolean;
  as?: string;
  options?: string;
}

export default async function add([source = ""]: string[], flags: AddFlags): Promise<number> {
  const config = chosen_config(flags);
  const agent = chosen_agent(config, flags.agent);
  config.check_editable(agent);
  const options = flags.options === undefined ? undefined : parse_options(flags.options);
  const scratch = mkdtempSync(join(await new LocalStorage().scope(["installing"]).local_folder([]), "plugin-"));
  try {
    const installed = is_shipped(source) ? undefined : await install(source, scratch, project_here());
    const use = installed ? use_for(config, installed.name) : source;
    const same = config.entries().filter((it) => it.use === use);
    const old = same.find((it) => it.agent === agent && (flags.as === undefined || it.as === flags.as));
    const entry: Entry = { use, as: flags.as ?? old?.as, options: options ?? old?.options };
    const folder = installed && folder_of(config, use);
    if (installed) {
      note(plain(`${installed.name} ${installed.version}${old ? ", in place of the one that is installed" : ""}`));
      if (flags.isolate) {
        entry.isolate = { ...(is_object(old?.isolate) && old.isolate), allow: await review(installed, entry) };
      }
      const in_host = !flags.isolate || same.some((it) => it !== old && !it.isolate);
      if (in_host) note(style("yellow", "Where it is not isolated it runs as you, with all of your files and keys."));
      if (!(await agrees(config, flags))) return 1;
    } else await check_shipped(source, entry.options);
    config.put(agent, entry, old?.index);
    await keeping_trust(config, folder, () => {
      if (folder) {
        rmSync(folder, { recursive: true, force: true });
        cpSync(installed.folder, folder, { recursive: true, verbatimSymlinks: true });
      }
      config.save();
    });
    if (flags.json) print_json({ config_path: config.path, agent, ...entry });
    else print(plain(`${old ? "Replaced" : "Added"} ${installed?.name ?? use} in ${config.path}.`));
    return 0;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

function project_here(): string | undefined {
  const config = find_config(process.cwd());
  return config ? dirname(config) : unless_failed(() => find_project(process.cwd()));
}

function parse_options(text: string): object {
  const options = unless_failed(() => JSON.parse(text));
  if (is_object(options)) return options;
  throw new DowncityError("INVALID_ARGUMENT", `--options takes a JSON object, such as '{"limit": 5}'.`);
}

/** Loads the plugin in an isolate that is allowed nothing, shows what it asks for, and returns those grants. */
async function review({ name, folder }: { name: string; folder: string }, { options, as }: Entry): Promise<string[]> {
  const { inspect_plugin } = await import("@downcity/sandbox-vm/plugin");
  // It gets no secret before the user has agreed.
  const stand_in = (_key: string, value: unknown) =>
    is_object(value) && typeof value.env === "string" && Object.keys(value).length === 1 ? `<${value.env}>` : value;
  const path = join(folder, "index.js");
  const given = options === undefined ? undefined : JSON.parse(JSON.stringify(options), stand_in);
  const report = await inspect_plugin({ path, options: given }).catch((cause: DowncityError) => {
    const remedy = cause.code === "INVALID_PLUGIN_OPTIONS" ? "Give them with --options '<JSON>'." : NO_ISOLATE;
    const message = `${cause.message.replaceAll(path, name)}\nNothing was added. ${remedy}`;
    throw new DowncityError(cause.code, message, { cause });
  });
  describe_plugin({ ...report, name: as ?? report.name }).forEach(note);
  return report.grants;
}

const NO_ISOLATE = "A plugin that you trust fully can be added with --no-isolate.";

async function agrees(config: ConfigText, { yes }: AddFlags): Promise<boolean> {
  const where = config.is_defaults ? "all your projects" : config.path;
  if (yes) return true;
  if (has_terminal()) return confirm(plain(`Add it to ${where}?`));
  throw new DowncityError("APPROVAL_REQUIRED", `Nothing was added. To add it to ${where}, repeat this with --yes.`);
}
