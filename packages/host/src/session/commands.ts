import {
  type CommandOutput,
  type CommandResult,
  checked_keys,
  type Query,
  type SessionContext,
  type Turn,
} from "@downcity/plugin-api";
import { abortable, ignore } from "@downcity/support";
import { DowncityError, is_downcity_error, message_of } from "@downcity/workspace/protocol";
import { is_suspended } from "../history/endings.ts";
import { type CommandCall, child_of } from "../history/records.ts";
import { lasts_for_command, type RequestState } from "../history/requests.ts";
import { plugin_failed } from "../hooks/hooks.ts";
import { Contexts } from "../tools/context.ts";
import type { SessionHost } from "../turn/context.ts";
import type { Controller } from "./family.ts";

const COMMAND = Object.freeze({ type: "command" } as const);

/** Runs plugins' commands for one session, in the process that was asked. */
export class SessionCommands {
  readonly #controller: Controller;
  readonly #host: SessionHost;
  readonly #running = new Set<string>();
  readonly #reruns = new Map<string, Promise<CommandResult>>();

  constructor(controller: Controller, host: SessionHost) {
    this.#controller = controller;
    this.#host = host;
  }

  /** How many are under way, apart from those that wait for the user. */
  get running(): number {
    const asking = this.#controller.journal.state.requests.pending().map(({ request }) => request.command?.id);
    return this.#running.difference(new Set(asking)).size;
  }

  /** `args` are as the user gave them. `call`, with its secrets masked, is stored if the command asks. */
  async run(call: CommandCall, args: string, take_prompt?: (query: Query) => void): Promise<CommandResult> {
    const controller = this.#controller;
    const { link, outside: signal } = controller;
    this.#running.add(call.id);
    try {
      await controller.refresh();
      await link.family.load();
      const { plugin, text, prompt } = await this.#execute(call, args, signal);
      if (prompt !== undefined) take_prompt?.(prompt);
      const turn =
        prompt === undefined || take_prompt
          ? undefined
          : await link.session.prompt_for(plugin, { query: prompt, id: call.id });
      return { ...(text !== undefined && { text: this.#host.redactor.text(text) }), ...(turn && { turn }) };
    } catch (error) {
      throw this.#host.redactor.error(error);
    } finally {
      await this.#withdraw(call, ({ request }) => !(is_suspended(signal) && lasts_for_command(request))).catch(ignore);
      this.#running.delete(call.id);
    }
  }

  /**
   * Runs a command again whose process ended as it waited, or only follows it if that has begun or `may_start` is false.
   * Resolves when it ends, or when it or a child asks what no callback answers. Its text is shown.
   */
  async rerun(call: CommandCall, may_start = true): Promise<Turn | undefined> {
    const { journal, link, outside } = this.#controller;
    if (may_start && !this.#running.has(call.id) && !this.#reruns.has(call.id)) {
      const { show, signal } = link.origin(outside);
      const finish = async ({ text, turn }: CommandResult) => {
        if (text && !signal.aborted) await show({ id: `/${call.id}`, place: "message", markdown: text });
        return { turn };
      };
      const ended = this.run(call, call.args).then(finish, (error) => finish({ text: message_of(error) }));
      this.#reruns.set(
        call.id,
        ended.catch(() => ({})).finally(() => this.#reruns.delete(call.id)),
      );
    }
    const waits = ({ request }: RequestState) =>
      (request.command?.id === call.id || child_of(request)) && !this.#host.settings[`on_${request.type}`];
    for (const ended = this.#reruns.get(call.id); ended && !journal.state.requests.pending().some(waits); ) {
      const result = await Promise.race([ended, journal.next_commit()]);
      if (result) return result.turn;
    }
    return undefined;
  }

  async #withdraw(call: CommandCall, is_meant: (entry: RequestState) => unknown): Promise<void> {
    for (const entry of [...this.#controller.journal.state.requests.open.values()])
      if (entry.request.command?.id === call.id && is_meant(entry))
        await this.#controller.send({ type: "store", record: { type: "withdrawn", id: entry.id } });
  }

  async #execute(call: CommandCall, args: string, signal: AbortSignal) {
    const { link } = this.#controller;
    using snapshot = await this.#host.checkpoint(signal);
    const { plugins } = snapshot.toolset;
    const plugin = plugins.find(({ actions }) => Object.hasOwn(actions.commands, call.name));
    const command = plugin?.actions.commands[call.name];
    if (!plugin || !command) {
      const names = plugins.flatMap(({ actions }) => Object.keys(actions.commands)).join(", ") || "none";
      throw new DowncityError("COMMAND_NOT_FOUND", `There is no command "${call.name}". The commands are: ${names}.`);
    }
    let has_acted = false;
    // To run the command again would repeat this call. So its answers are used up, and it asks nothing more that lasts.
    const begin = async (_call_id: string, durable: boolean) => {
      has_acted ||= durable;
      if (durable) await this.#withdraw(call, ({ answer }) => answer);
    };
    const origin = { ...link.origin(signal, { asker: link.asker(call, () => has_acted), caller: COMMAND }), begin };
    const blame = (cause: unknown): never => {
      throw plugin_failed(plugin.name, `/${call.name}`, cause);
    };
    const running = Promise.try(() =>
      command.run(args, new Contexts<SessionContext>(snapshot, origin).of(plugin)),
    ).then(
      (output) =>
        Promise.try(() => checked_keys(output ?? {}, { text: "text", prompt: "any" }) as CommandOutput).catch(blame),
      (cause) => (is_downcity_error(cause) || this.#host.signal.aborted ? Promise.reject(cause) : blame(cause)),
    );
    return { ...(await plugin.activity.track(abortable(running, signal))), plugin: plugin.name };
  }
}
