import { createRequire } from "node:module";
import { Command, InvalidArgumentError, Option } from "commander";
import { set_up_fetch } from "./host/network.ts";
import type { Flags } from "./host/open.ts";
import { with_default_command, with_exec_separator } from "./terminal/arguments.ts";

/** Returns the exit code, once all its work is over. A throw is reported, and exits with 1. */
type Run = (args: string[], flags: never) => Promise<number | void>;

const FLAGS: Record<keyof Flags, () => Option> = {
  agent: () => new Option("-a, --agent <id>", "which agent (default: the config's first)"),
  group: () => new Option("-g, --group <id>", "a group, instead of an agent").conflicts("agent"),
  model: () => new Option("-m, --model <provider/id>", "use this model instead of the config's or the session's own"),
  sandbox: () =>
    new Option(
      "--sandbox <name>",
      "use this sandbox: local, vm, docker[:image] or a package (docker's image is by default the config's, or node:24)",
    ),
  continue: () => new Option("-c, --continue", "carry on the latest session"),
  session: () => new Option("-s, --session <id>", "carry on this session").conflicts("continue"),
  yes: () =>
    new Option(
      "-y, --yes",
      "approve every tool call (this answers no question, widens no sandbox, and trusts no config)",
    ),
  json: () => new Option("--json", "print the result as JSON"),
  worktree: () => new Option("--worktree", "work in a new git worktree, on a branch of its own"),
  worktreeName: () => new Option("--worktree-name <name>", "work in this worktree, and make it if need be"),
};

const WORKTREE = ["worktree", "worktreeName"] as const;
const TALK = ["agent", "group", "model", "sandbox", "continue", "session", "yes", ...WORKTREE] as const;

/** For a prompt that was taken for a flag or a command. */
const HINTS = [
  [/unknown option '[^']*\s/, "Put -- before text that starts with a dash.\n"],
  [/unknown command '[^']*\s/, "To give a prompt, put `chat` or `run` before it.\n"],
] as const;

/** What `--help` prints after the flags. */
const MORE_HELP: Record<string, string> = {
  downcity: `
With no command it chats, and takes the flags of chat, such as --continue.`,
  init: `
The config gets the coding preset, a model whose key is set, and the first of
the local, Docker and vm sandboxes that works here. Nothing is overwritten.`,
  run: `
Piped input follows the prompt. It and each attachment may be up to 32 MB.
With no prompt, --continue carries on a turn that waits or was cut short.

--json prints session_id, success, text, stop_reason, usage, error and shown,
and the answer to --output-schema as output. A /command's text is command.text
there, and a command_result line with --events. Otherwise that text is the
result, or goes to stderr if the command also starts a turn.`,
  chat: `
With no terminal, each piped line is one message or one /command.`,
  call: `
The JSON may also be piped in, as UTF-8. What the tool shows goes to stderr.`,
  exec: `
Give one quoted command line, or a program and its arguments. In the second
form, put these flags first. Output of any length is passed on, and the command
ends with 141 if its reader goes away. --json holds only text, and keeps the
start and the end of more than 1 MiB.`,
  mcp: `
A message may be nested 100 deep and hold 250,000 values.`,
  acp: `
A message may be nested 100 deep and hold 10,000 values.`,
};

function build(json: boolean): Command {
  const { version } = createRequire(import.meta.url)("downcity/package.json");
  const program = new Command("downcity").description("Runs AI agents on your project.").version(version);
  program.enablePositionalOptions().configureOutput({
    outputError(text, write) {
      write(text + (HINTS.find(([pattern]) => pattern.test(text))?.[1] ?? ""));
      const error = { code: "INVALID_ARGUMENT", message: text.replace(/^error: /, "").trim() };
      if (json) process.stdout.write(`${JSON.stringify({ success: false, error })}\n`);
    },
  });

  command(program, "init", "write and trust a config for this folder", () => import("./commands/init.ts"), [
    "model",
    "sandbox",
    "json",
  ]);
  command(
    program,
    "run [prompt...]",
    "give a prompt or a /command, and wait for the answer",
    () => import("./commands/run.ts"),
    [...TALK, "json"],
  )
    .option("--events", "print each event as a line of JSON")
    .addOption(
      new Option("--max-steps <count>", "stop after this many model calls").argParser(count).conflicts("group"),
    )
    .addOption(
      new Option(
        "--output-schema <file>",
        "print JSON that fits this JSON Schema, a file or inline, or else fail",
      ).conflicts("group"),
    )
    .addOption(
      new Option("--attach <file>", "also send a PNG, JPEG, GIF, WebP, PDF or UTF-8 text file (can be repeated)")
        .argParser((path, earlier: string[] = []) => [...earlier, path])
        .conflicts("group"),
    )
    .option(
      "--timeout <time>",
      "stop the work after this long, not counting start-up: milliseconds, or 90s, 10m, 2h",
      duration,
    );
  command(
    program,
    "chat [prompt...]",
    "talk in the terminal (the default)",
    () => import("./commands/chat.ts"),
    TALK,
  ).option("-w, --watch", "reload local plugins when you edit them");
  add_shortcuts(program);
  command(program, "tools", "list an agent's tools, and mark the hidden ones", () => import("./commands/tools.ts"), [
    "agent",
    "sandbox",
    "json",
  ]);
  command(program, "commands", "list the commands of an agent's plugins", () => import("./commands/commands.ts"), [
    "agent",
    "group",
    "sandbox",
    "json",
  ]);
  const direct = ["agent", "sandbox", "yes", "json"] as const;
  command(program, "call <tool> [json]", "run one tool, with no model", () => import("./commands/call.ts"), direct);
  command(program, "exec [cmd...]", "run a command in the sandbox", () => import("./commands/exec.ts"), direct).option(
    "--timeout <time>",
    "stop the command after this long: milliseconds, or 90s, 10m (default: 2m)",
    duration,
  );
  command(program, "serve", "serve the HTTP API and the console", () => import("./commands/serve.ts"), [
    "model",
    "sandbox",
    "yes",
    ...WORKTREE,
  ])
    .option("-p, --port <port>", "the port, or 0 for any (default: 4317 if it is free)", port)
    .option("--open", "open the console in the browser")
    .option("--sign-out", "first sign every browser out of this project's console")
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--allow-host <name...>", "further names that it is reached by, such as a load balancer's")
    .option("--allow-origin <origin...>", "other sites whose pages may use it");
  add_protocols(program);
  add_plugins(program.command("plugins").description("list, add and remove plugins"));
  add_sessions(program.command("sessions").description("list, read and move an agent's sessions"));
  command(
    program,
    "doctor",
    "check the config, storage, plugins, keys and sandboxes, calling no model",
    () => import("./commands/doctor.ts"),
    ["sandbox", "json"],
  ).option("--image <name>", "the image to try Docker with, which is pulled if need be", "busybox");
  command(
    program,
    "domains",
    "list the domains that you allowed for the project",
    () => import("./commands/domains.ts"),
    ["agent", "json"],
  ).option("--withdraw <domain>", "have commands ask about it again");
  command(program, "trust", "allow the config, and the code it loads, to run", () => import("./commands/trust.ts"), [
    "json",
  ]).option("--revoke", "forget that it was trusted");
  for (const each of [program, ...program.commands]) each.addHelpText("after", MORE_HELP[each.name()] ?? "");
  return program;
}

function add_shortcuts(program: Command): void {
  const add = (name: string, argument: string, description: string) => {
    const load = async () => ({ default: (await import("./commands/shortcut.ts")).in_latest_session(name) });
    command(program, `${name} ${argument}`.trim(), description, load, ["agent", "sandbox", "json"])
      .option("-s, --session <id>", "which session (default: the latest)")
      .option("--worktree-name <name>", "in this worktree");
  };
  add("diff", "[turns-back]", "show what the last turn changed");
  add("undo", "[all]", "take back what the last turn changed");
  add("redo", "", "bring back what was last undone");
}

function add_protocols(program: Command): void {
  const add = (name: string, description: string, load: Parameters<typeof command>[3], flags: (keyof Flags)[]) =>
    command(program, name, description, load, ["agent", ...flags, "sandbox", "yes"])
      .option("--cwd <folder>", "look for the config from this folder")
      .option("--max-message-bytes <count>", "end the connection at a longer message", count, 64_000_000);
  add("acp", "let an editor drive an agent, over stdin and stdout", () => import("./commands/acp.ts"), ["model"]);
  add("mcp", "offer an agent's tools to an MCP client, over stdin and stdout", () => import("./commands/mcp.ts"), [])
    .option("--max-result-bytes <count>", "cut the middle out of a result's text beyond this", count, 50_000)
    .option("--max-image-bytes <count>", "leave out a result's images beyond this", count, 8_000_000)
    .option("--approval-timeout <ms>", "end a call whose approval or question waits this long", count, 600_000);
}

function add_plugins(plugins: Command): void {
  const load = (name: "list" | "add" | "remove") => async () => ({
    default: (await import("./commands/plugins.ts"))[name],
  });
  const user = ["--user", "use your defaults for all projects (the default with no config)"] as const;
  command(plugins, "list", "those of the config and of your defaults (the default)", load("list"), ["json"], true);
  command(plugins, "add <source>", "install a tarball, folder or git URL, to run isolated", load("add"), [
    "agent",
    "json",
  ])
    .option(...user)
    .option("-y, --yes", "allow what it asks for, with no question (needed with no terminal)")
    .option("--no-isolate", "run it as you, with no limit")
    .option("--as <name>", "rename it, and so its tools")
    .option("--options <json>", "its options (an upgrade keeps the old ones)");
  command(plugins, "remove <name>", "take a plugin out, and uninstall it", load("remove"), ["json"])
    .option("-a, --agent <id>", "from this agent alone")
    .option(...user);
}

function add_sessions(sessions: Command): void {
  type Name = keyof typeof import("./commands/sessions.ts");
  const add = (usage: string, description: string, name: Name, is_default = false) => {
    const load = async () => ({ default: (await import("./commands/sessions.ts"))[name] });
    const for_groups = ["list", "show", "export_sessions", "import_sessions"].includes(name);
    return command(
      sessions,
      usage,
      description,
      load,
      for_groups ? ["agent", "group", "json"] : ["agent", "json"],
      is_default,
    );
  };
  add("list", "the latest first, each with its children (the default)", "list", true)
    .option("--limit <count>", "how many", count, 20)
    .option("--cursor <cursor>", "go on from an earlier page")
    .option("--search <words>", "list those whose title holds each of these words")
    .option("--archived", "list the archived ones");
  add("show <id>", "print a session's messages with their ids, and what waits for you", "show");
  add("fork <id>", "copy a session, and print the copy's id", "fork").option("--at <message id>", "end the copy there");
  add("archive <id...>", "take sessions off the list", "archive");
  add("restore <id...>", "put archived sessions back", "restore");
  add("remove <id...>", "delete sessions and their children for good", "remove");
  add("export [id...]", "print sessions, by default all, each with its children as a line of JSON", "export_sessions");
  add("import [file]", "store what export printed, from a file or piped in", "import_sessions");
}

/** A command's file loads only when the command runs, which keeps the start fast. */
function command(
  parent: Command,
  usage: string,
  description: string,
  load: () => Promise<{ default: Run }>,
  flags: readonly (keyof Flags)[],
  isDefault = false,
): Command {
  const added = parent.command(usage, { isDefault }).description(description);
  for (const name of flags) added.addOption(FLAGS[name]());
  return added.action(async () => {
    const { execute } = await import("./terminal/execute.ts");
    await execute(async () => (await load()).default(added.args, added.opts() as never), added.opts());
  });
}

function count(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Expected a whole number above 0.");
}

function duration(text: string): number {
  const [, number, unit = "ms"] = /^([1-9]\d*)(ms|s|m|h)?$/.exec(text) ?? [];
  const ms = Number(number) * ({ s: 1000, m: 60_000, h: 3_600_000 }[unit] ?? 1);
  if (ms < 2 ** 31) return ms;
  throw new InvalidArgumentError("Expected a time such as 500ms, 90s, 10m or 2h, of at most 24 days.");
}

function port(text: string): number {
  if (/^\d+$/.test(text) && Number(text) < 65_536) return Number(text);
  throw new InvalidArgumentError("Expected a number from 0 to 65535.");
}

/** Runs the `downcity` command, and sets the process's exit code. */
export async function main(args: readonly string[]): Promise<void> {
  set_up_fetch();
  const program = build(args.includes("--json"));
  const exec = program.commands.find((each) => each.name() === "exec") as Command;
  await program.parseAsync(with_default_command(with_exec_separator(exec, args)), { from: "user" });
}
