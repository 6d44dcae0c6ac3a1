import { DowncityError, type EnterContext, is_downcity_error, message_of } from "@downcity/plugin-api";
import type { CallToolResult, Prompt, Tool } from "@modelcontextprotocol/client";
import type { Connection, Send } from "./connection.ts";
import type { Account } from "./oauth/account.ts";
import type { Options, ServerOptions } from "./options.ts";
import type { RequestContext } from "./requests.ts";

const METHOD_NOT_FOUND = -32601;

/** One configured server in one Workspace. When its connection ends, the next call makes another. */
export class Server {
  readonly name: string;
  readonly config: ServerOptions;
  tools: Tool[] = [];
  prompts: Prompt[] = [];
  has_resources = false;
  instructions: string | undefined;
  /** Why it offers nothing. */
  failure: unknown;
  readonly #context: EnterContext<Options>;
  readonly #stopping = new AbortController();
  #connection: Promise<Connection> | undefined;
  #account: Promise<Account> | undefined;
  #started = false;

  constructor(name: string, config: ServerOptions, context: EnterContext<Options>) {
    this.name = name;
    this.config = config;
    this.#context = context;
  }

  get needs_sign_in(): boolean {
    return is_downcity_error(this.failure, "MCP_SIGN_IN_REQUIRED");
  }

  /** A server that needs a sign-in does not fail the start, or the user would have nowhere to type the command. */
  async start(): Promise<void> {
    await this.#load();
    if (!this.failure) return;
    const { options, workspace_path } = this.#context;
    if (this.config.command && options.project !== undefined && options.project !== workspace_path) {
      // As in a Group's own folder, where the project's files are not.
      const message = `MCP server "${this.name}" is set up for ${options.project}, and does not start in this folder.`;
      this.failure = new DowncityError("MCP_SERVER_FAILED", message, { cause: this.failure });
    } else if (!this.config.optional && !this.needs_sign_in) throw this.failure;
    this.#context.logger.warn(message_of(this.failure));
  }

  /** Starts afresh, and offers what the server has now. The outcome is in `failure`. */
  async reconnect(): Promise<void> {
    await this.disconnect();
    await this.#load();
    await this.#refresh();
  }

  async disconnect(): Promise<void> {
    const closing = this.#connection;
    this.#connection = undefined;
    await (await closing?.catch(() => undefined))?.close();
  }

  async stop(): Promise<void> {
    this.#stopping.abort();
    (await this.#account)?.sign_in.stop();
    await this.disconnect();
  }

  /** Undefined for a server that has no sign-in. */
  async account(): Promise<Account | undefined> {
    const { url, oauth, headers } = this.config;
    if (!url || !oauth || Object.keys(headers).some((name) => /^authorization$/i.test(name))) return undefined;
    this.#account ??= import("./oauth/account.ts").then(
      ({ Account }) => new Account(this.name, url, oauth, this.#context),
    );
    return this.#account;
  }

  async call(name: string, input: Record<string, unknown>, context: RequestContext): Promise<CallToolResult> {
    const send: Send<CallToolResult> = (client, options) => client.callTool({ name, arguments: input }, options);
    const { result, connection } = await this.#request(name, context, send);
    return connection.explain(result);
  }

  async get_prompt(name: string, values: Record<string, string>, context: RequestContext) {
    const params = { name, arguments: values };
    return (await this.#request(name, context, (client, options) => client.getPrompt(params, options))).result;
  }

  async read_resource(uri: string, context: RequestContext) {
    return (await this.#request(uri, context, (client, options) => client.readResource({ uri }, options))).result;
  }

  async list_resources(context: RequestContext) {
    // Many servers have only one of the two lists.
    const or_none = (error: { code?: unknown }) =>
      error.code === METHOD_NOT_FOUND ? undefined : Promise.reject(error);
    const { result } = await this.#request("the listing of resources", context, async (client, options) => ({
      resources: (await client.listResources(undefined, options).catch(or_none))?.resources ?? [],
      templates: (await client.listResourceTemplates(undefined, options).catch(or_none))?.resourceTemplates ?? [],
    }));
    return result;
  }

  /** A request that may have reached the server is never sent again. */
  async #request<Result>(what: string, context: RequestContext, send: Send<Result>) {
    for (let tries = 0; tries < 2; tries++) {
      const connection = await this.#connect();
      const result = await connection.request(what, context, send);
      if (result) return { result, connection };
    }
    throw new DowncityError(
      "MCP_SERVER_FAILED",
      `MCP server "${this.name}" keeps forgetting its session. See its log.`,
    );
  }

  async #load(): Promise<void> {
    this.#started = false;
    try {
      const { instructions, has_resources } = await this.#connect();
      this.#check_names();
      Object.assign(this, { instructions, has_resources, failure: undefined });
      this.#started = true;
    } catch (failure) {
      await this.disconnect();
      Object.assign(this, { tools: [], prompts: [], instructions: undefined, has_resources: false, failure });
    }
  }

  #check_names(): void {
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

  #connect(): Promise<Connection> {
    if (this.#connection) return this.#connection;
    // An earlier connection may end after the next has begun.
    const forget = () => {
      if (this.#connection === opening) this.#connection = undefined;
    };
    const opening = this.#open(forget).catch((error) => {
      forget();
      throw error;
    });
    this.#connection = opening;
    return opening;
  }

  async #open(on_close: () => void): Promise<Connection> {
    // The SDK is slow to load, so it waits until there is a server to talk to.
    const { Connection } = await import("./connection.ts");
    return Connection.open({
      name: this.name,
      config: this.config,
      context: this.#context,
      account: await this.account(),
      signal: this.#stopping.signal,
      on_tools: (tools) => this.#set("tools", tools),
      on_prompts: (prompts) => this.#set("prompts", prompts),
      on_close,
    });
  }

  #set<List extends "tools" | "prompts">(list: List, items: this[List]): void {
    const changed = JSON.stringify(items) !== JSON.stringify(this[list]);
    this[list] = items;
    if (changed && this.#started) void this.#refresh();
  }

  #refresh(): Promise<void> {
    return this.#context.refresh_actions().catch((error) => {
      this.#context.logger.error(`The new tools of MCP server "${this.name}" were refused: ${message_of(error)}`);
    });
  }
}
