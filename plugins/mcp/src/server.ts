import { type CallContext, DowncityError, type EnterContext, message_of } from "@downcity/plugin-api";
import type { CallToolResult, Tool } from "@modelcontextprotocol/client";
import type { Connection } from "./connection.ts";
import type { Options, ServerOptions } from "./options.ts";

/** One configured server in one Workspace. When its connection ends, the next call makes another. */
export class Server {
  readonly name: string;
  readonly config: ServerOptions;
  tools: Tool[] = [];
  instructions: string | undefined;
  readonly #context: EnterContext<Options>;
  readonly #life = new AbortController();
  #connection: Promise<Connection> | undefined;
  #started = false;

  constructor(name: string, config: ServerOptions, context: EnterContext<Options>) {
    this.name = name;
    this.config = config;
    this.#context = context;
  }

  async start(): Promise<void> {
    try {
      this.instructions = (await this.#connect()).instructions;
      this.#started = true;
    } catch (error) {
      if (!this.config.optional) throw error;
      this.#context.logger.warn(message_of(error));
      return;
    }
    const names = this.tools.map((tool) => tool.name);
    const its_tools = `Its tools are: ${names.join(", ")}.`;
    // No error, as a server may list more later.
    for (const name of this.config.tools?.filter((name) => !names.includes(name)) ?? []) {
      this.#context.logger.warn(`\`tools\` of MCP server "${this.name}" names "${name}". ${its_tools}`);
    }
    // A misspelt name would leave unguarded the tool that was meant.
    const guarded = [this.config.approval, this.config.exclude_tools].filter(Array.isArray).flat();
    const unknown = guarded.find((name) => !names.includes(name));
    if (unknown === undefined) return;
    const fault = `\`approval\` or \`exclude_tools\` of MCP server "${this.name}" names "${unknown}"`;
    throw new DowncityError("INVALID_OPTION", `${fault}. ${its_tools}`);
  }

  async stop(): Promise<void> {
    this.#life.abort();
    const connection = await this.#connection?.catch(() => undefined);
    await connection?.close();
  }

  /** A call that may have reached the server is never sent again. */
  async call(tool: string, input: Record<string, unknown>, context: CallContext): Promise<CallToolResult> {
    const attempt = async () => (await this.#connect()).call(tool, input, context);
    const result = (await attempt()) ?? (await attempt());
    if (result) return result;
    throw new DowncityError(
      "MCP_SERVER_FAILED",
      `MCP server "${this.name}" keeps forgetting its session. See its log.`,
    );
  }

  #connect(): Promise<Connection> {
    this.#connection ??= this.#open().catch((error) => {
      this.#connection = undefined;
      throw error;
    });
    return this.#connection;
  }

  async #open(): Promise<Connection> {
    // The SDK is slow to load, so it waits until there is a server to talk to.
    const { Connection } = await import("./connection.ts");
    return Connection.open({
      name: this.name,
      config: this.config,
      context: this.#context,
      signal: this.#life.signal,
      on_tools: (tools) => this.#set_tools(tools),
      on_close: () => {
        this.#connection = undefined;
      },
    });
  }

  #set_tools(tools: Tool[]): void {
    const changed = JSON.stringify(tools) !== JSON.stringify(this.tools);
    this.tools = tools;
    if (!changed || !this.#started) return;
    this.#context.refresh_actions().catch((error) => {
      this.#context.logger.error(`The new tools of MCP server "${this.name}" were refused: ${message_of(error)}`);
    });
  }
}
