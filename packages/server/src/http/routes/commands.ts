import type { CommandInfo } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import { z } from "zod";
import { offered } from "../errors.ts";
import type { Resource, Route } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";
import { type CommandSession, outcome_unknown } from "../streams/commands.ts";
import type { Work } from "../users/limits.ts";

interface OpenCommands extends CommandSession, Work {
  /** Aborts when the session's streams must end. */
  readonly signal: AbortSignal;
  list_commands(): Promise<CommandInfo[]>;
  run_command(command: { name: string; args?: string }, id: string): Promise<{ text?: string }>;
}

/** The routes that run plugins' commands, in an Agent's session or for a member of a chat. */
export function command_routes(server: Server, at: Resource<OpenCommands>, kind: "session" | "member"): Route[] {
  const { commands } = server;
  const name = kind === "session" ? "command" : "member_command";
  const events = shapes.command_outcome[kind];
  return [
    at.post("/commands", `run_${name}`, {
      summary:
        "Runs a plugin's command. `open` has its `id`, and one event follows at its end. A disconnect ends nothing.",
      body: {
        name: shapes.id,
        args: z.string().optional(),
        id: shapes.id.optional().describe("Names this run, so that it can be followed after a lost connection."),
      },
      events,
      async run({ body: { id = crypto.randomUUID(), ...command }, ...open }) {
        const is_new = !(await commands.has(open, id));
        if (is_new) check_exists(command.name, await open.list_commands());
        const respond = async () =>
          open.access.stream(open.signal, (stream) => {
            if (is_new) commands.start(open, id, () => open.run_command(command, id));
            return commands.send(open, id, stream);
          });
        return is_new ? open.access.work(open, respond) : respond();
      },
    }),
    at.get("/commands/{command}", `follow_${name}`, {
      summary: "Waits for the end of a command that was started with this id. It starts nothing.",
      events,
      async run({ param, ...open }) {
        const id = param("command");
        if (!(await commands.has(open, id))) throw outcome_unknown(id);
        return open.access.stream(open.signal, (stream) => commands.send(open, id, stream));
      },
    }),
  ];
}

/** Checked before the stream opens, so that the refusal has a status. */
function check_exists(name: string, commands: readonly CommandInfo[]): void {
  const names = commands.map((command) => command.name);
  if (names.includes(name)) return;
  throw new DowncityError("COMMAND_NOT_FOUND", `The server has no command "${name}" for this Agent. ${offered(names)}`);
}
