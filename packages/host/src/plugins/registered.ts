import type { AgentContext, Plugin } from "@downcity/plugin-api";
import { type LogSink, logger_for } from "../agent/log.ts";
import { read_plugin_options } from "./check.ts";
import { call_lifecycle, type Stage } from "./lifecycle.ts";

/** What plugins need of their Agent. */
export interface PluginHome {
  readonly agent_id: string;
  readonly timeout_ms: number;
  /** Aborts when the Agent is disposed. */
  readonly signal: AbortSignal;
  readonly log: LogSink;
}

/** A plugin on an Agent, between `start` and `stop`. */
export class RegisteredPlugin implements Stage {
  readonly definition: Plugin;
  readonly home: PluginHome;
  #options: Promise<unknown> | undefined;
  #running: { context: AgentContext; life: AbortController } | undefined;

  constructor(definition: Plugin, home: PluginHome) {
    this.definition = definition;
    this.home = home;
  }

  get name(): string {
    return this.definition.name;
  }

  options(): Promise<unknown> {
    this.#options ??= read_plugin_options(this.definition);
    return this.#options;
  }

  async set_up(): Promise<void> {
    const { name, definition } = this;
    const { agent_id, timeout_ms, signal, log } = this.home;
    const life = new AbortController();
    const options = await this.options();
    const context = { agent_id, plugin_name: name, options, logger: logger_for(log, name), signal: life.signal };
    const run = () => definition.start?.(context);
    const undo = () => definition.stop?.(context);
    try {
      await call_lifecycle({ plugin: name, hook: "start", timeout_ms, signal, run, undo });
    } catch (error) {
      life.abort(error);
      throw error;
    }
    this.#running = { context, life };
  }

  async tear_down(): Promise<void> {
    const running = this.#running;
    if (!running) return;
    this.#running = undefined;
    running.life.abort();
    const run = () => this.definition.stop?.(running.context);
    await call_lifecycle({ plugin: this.name, hook: "stop", timeout_ms: this.home.timeout_ms, run });
  }
}
