import {
  type CommandOutput,
  type CommandResult,
  checked_keys,
  type SessionContext,
  type Turn,
} from "@downcity/plugin-api";
import { abortable, ignore } from "@downcity/support";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { is_suspended } from "../history/endings.ts";
import type { CommandCall, RequestRecord } from "../history/records.ts";
import { plugin_failed } from "../hooks/hooks.ts";
import { Contexts } from "../tools/context.ts";
import type { SessionHost } from "../turn/context.ts";
import type { Controller } from "./family.ts";

type OnWait = (request: RequestRecord) => void;

const COMMAND = Object.freeze({ type: "command" } as const);
/** The ends of a wait for which the plugin is not to blame. */
const USERS_DOING = ["QUESTION_DECLINED", "APPROVAL_DENIED", "TURN_STOPPED", "APPROVAL_PENDING"];

/** Runs plugins' commands for one session, in the process that was asked. */
export class SessionCommands {
  readonly #controller: Controller;
  readonly #host: SessionHost;
  readonly #running = new Set<string>();

  constructor(controller: Controller, host: SessionHost) {
    this.#controller = controller;
    this.#host = host;
  }

  /** `args` are as the user gave them. `call`, with its secrets masked, is stored if the command asks. */
  async run(call: CommandCall, args: string, on_wait: OnWait = ignore): Promise<CommandResult> {
    const controller = this.#controller;
    const { link, outside: signal } = controller;
    this.#running.add(call.id);
    try {
      await controller.refresh();
      await link.family.load();
      const { plugin, text, prompt } = await this.#execute(call, args, signal, on_wait);
      const turn =
        prompt === undefined ? undefined : await link.session.prompt_for(plugin, { query: prompt, id: call.id });
      return { ...(text !== undefined && { text: this.#host.redactor.text(text) }), ...(turn && { turn }) };
    } catch (error) {
      throw this.#host.redactor.error(error);
    } finally {
      const open = [...controller.journal.state.requests.open.values()];
      for (const { id, request } of is_suspended(signal) ? [] : open)
        if (request.command?.id === call.id)
          await controller.send({ type: "store", record: { type: "withdrawn", id } }).catch(ignore);
      this.#running.delete(call.id);
    }
  }

  /** Runs a command again whose process ended as it waited. Resolves when it ends, or asks what no callback answers. Its text is shown. */
  rerun(call: CommandCall): Promise<Turn | undefined> | undefined {
    if (this.#running.has(call.id)) return undefined;
    const { promise, resolve } = Promise.withResolvers<Turn | undefined>();
    const { show, signal } = this.#controller.link.origin(this.#controller.outside);
    const finish = async ({ text, turn }: CommandResult) => {
      if (text && !signal.aborted) await show({ id: `/${call.id}`, place: "message", markdown: text });
      return turn;
    };
    this.run(call, call.args, ({ type }) => void (this.#host.settings[`on_${type}`] || resolve(undefined)))
      .then(finish, (error) => finish({ text: message_of(error) }))
      .then(resolve, () => resolve(undefined));
    return promise;
  }

  async #execute(call: CommandCall, args: string, signal: AbortSignal, on_wait: OnWait) {
    const { link } = this.#controller;
    using snapshot = await this.#host.checkpoint(signal);
    const { plugins } = snapshot.toolset;
    const plugin = plugins.find(({ actions }) => Object.hasOwn(actions.commands, call.name));
    const command = plugin?.actions.commands[call.name];
    if (!plugin || !command) {
      const names = plugins.flatMap(({ actions }) => Object.keys(actions.commands)).join(", ") || "none";
      throw new DowncityError("COMMAND_NOT_FOUND", `There is no command "${call.name}". The commands are: ${names}.`);
    }
    const origin = link.origin(signal, link.asker(call, on_wait), COMMAND);
    const running = Promise.try(() => command.run(args, new Contexts<SessionContext>(snapshot, origin).of(plugin)))
      .then((output) => checked_keys(output ?? {}, { text: "text", prompt: "any" }) as CommandOutput)
      .catch((cause) => {
        const is_users_doing = is_downcity_error(cause) && USERS_DOING.includes(cause.code);
        throw is_users_doing || this.#host.signal.aborted ? cause : plugin_failed(plugin.name, `/${call.name}`, cause);
      });
    return { ...(await plugin.activity.track(abortable(running, signal))), plugin: plugin.name };
  }
}
