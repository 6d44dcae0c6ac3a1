// Servers' prompts as commands.
import { type Command, type Commands, DowncityError, type Logger, type SessionContext } from "@downcity/plugin-api";
import type { Prompt } from "@modelcontextprotocol/client";
import { legal_name } from "./names.ts";
import { to_part } from "./output.ts";
import type { Server } from "./server.ts";

/** A word, or text in quotes, with an optional `name=` before it. */
const ARGUMENT = /(?:(?<![^\s])([^\s="']+)=)?(?:"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+))/g;

/** Prompt `review` of server `git` becomes `/mcp_git_review`. */
export function prompt_commands(servers: Server[], plugin_name: string, logger: Logger): Commands {
  const commands: Commands = {};
  for (const server of servers) {
    for (const prompt of server.prompts) {
      const name = `mcp_${legal_name(`${plugin_name}_mcp`, server.name, prompt.name)}`;
      if (!commands[name]) commands[name] = to_command(server, prompt);
      else logger.warn(`Prompt "${prompt.name}" of MCP server "${server.name}" is left out, as another is /${name}.`);
    }
  }
  return commands;
}

function to_command(server: Server, prompt: Prompt): Command {
  const hint = prompt.arguments?.map(({ name, required }) => (required ? `<${name}>` : `[${name}]`)).join(" ");
  return {
    description: prompt.description ?? prompt.title ?? prompt.name,
    ...(hint && { argument_hint: hint }),
    async run(args, context) {
      const given = read_arguments(args, prompt.arguments?.map(({ name }) => name) ?? []);
      const values = { ...given, ...(await ask_for_missing(prompt, given, context)) };
      const { messages } = await server.get_prompt(prompt.name, values, context);
      if (messages.length === 0) throw new DowncityError("MCP_TOOL_FAILED", `Prompt "${prompt.name}" is empty.`);
      // A prompt is one message of the user's, so a dialogue has to say who speaks.
      const is_dialogue = messages.some(({ role }) => role !== "user");
      const parts = messages.flatMap(({ role, content }) => [
        ...(is_dialogue ? [{ type: "text" as const, text: `[${role}]` }] : []),
        to_part(content),
      ]);
      if (args && !hint) parts.push({ type: "text", text: args });
      const texts = parts.filter((part) => part.type === "text").map(({ text }) => text);
      return { prompt: texts.length === parts.length ? texts.join("\n\n") : parts };
    },
  };
}

/** Values are given as `name=value`, or else in order. The last name takes all that is left, as it was typed. */
function read_arguments(args: string, names: string[]): Record<string, string> {
  const named = new Map<string, string>();
  const words: { value: string; typed: string }[] = [];
  let end = 0;
  for (const { 0: whole, 1: name, 2: double, 3: single, 4: bare = "", index } of args.matchAll(ARGUMENT)) {
    const value = double ?? single ?? bare;
    if (name && names.includes(name)) named.set(name, value);
    else words.push({ value: name ? whole : value, typed: args.slice(end, index) + whole });
    end = index + whole.length;
  }
  const open = names.filter((name) => !named.has(name));
  for (const [at, name] of open.entries()) {
    const [word, ...more] = at === open.length - 1 ? words.slice(at) : words.slice(at, at + 1);
    if (word)
      named.set(
        name,
        more.length === 0
          ? word.value
          : [word, ...more]
              .map(({ typed }) => typed)
              .join("")
              .trim(),
      );
  }
  if (names.length > 0 && open.length === 0 && words[0]) {
    throw new DowncityError("INVALID_ARGUMENT", `"${words[0].value}" is left over. Put a value with spaces in quotes.`);
  }
  return Object.fromEntries(named);
}

async function ask_for_missing(prompt: Prompt, given: Record<string, string>, { ask }: SessionContext) {
  const missing = prompt.arguments?.filter(({ name, required }) => required && !Object.hasOwn(given, name)) ?? [];
  if (missing.length === 0) return {};
  const properties = missing.map(({ name, description }) => [
    name,
    { type: "string", ...(description && { description }) },
  ]);
  const schema = {
    type: "object",
    properties: Object.fromEntries(properties),
    required: missing.map(({ name }) => name),
  };
  return (await ask({ message: `Fill in the prompt "${prompt.title ?? prompt.name}".`, schema })) as Record<
    string,
    string
  >;
}
