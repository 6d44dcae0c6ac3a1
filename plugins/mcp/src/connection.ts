import { addAbortListener } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import { DowncityError, type EnterContext, message_of } from "@downcity/plugin-api";
import manifest from "@downcity/plugin-mcp/package.json" with { type: "json" };
import {
  type CallToolResult,
  Client,
  type ElicitRequestParams,
  type ElicitResult,
  InsufficientScopeError,
  type Prompt,
  ProtocolError,
  type RequestOptions,
  SdkHttpError,
  SSEClientTransport,
  SseError,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
  UnsupportedProtocolVersionError,
  UrlElicitationRequiredError,
} from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import { elicit } from "./elicitation.ts";
import type { Account } from "./oauth/account.ts";
import type { Options, ServerOptions } from "./options.ts";
import { NETWORK_ADVICE, type Placement, place } from "./placement.ts";
import { ProcessTransport } from "./process-transport.ts";
import { start_in_sandbox, start_on_host } from "./processes.ts";
import { OpenRequests, type RequestContext } from "./requests.ts";
import { roots_of } from "./roots.ts";

/** How common runtimes say that there is no network. */
const OFFLINE = /EAI_AGAIN|ENOTFOUND|ENETUNREACH|fetch failed|name resolution|network is unreachable|resolve host/i;

export type Send<Result> = (client: Client, options: RequestOptions) => Promise<Result>;

interface Settings {
  name: string;
  config: ServerOptions;
  context: EnterContext<Options>;
  /** Absent for a server that has no sign-in. */
  account: Account | undefined;
  /** Gives up connecting. */
  signal: AbortSignal;
  /** Called on connecting, and whenever the server's tools change. */
  on_tools(tools: Tool[]): void;
  on_prompts(prompts: Prompt[]): void;
  /** Called once, when a connection that had opened ends. */
  on_close(): void;
}

/** One connection to a server: a process, or a session over HTTP. */
export class Connection {
  readonly #settings: Settings;
  readonly #client: Client;
  readonly #transport: Transport;
  readonly #placement: Placement | undefined;
  /** Gives up connecting, also when that takes too long. */
  readonly #signal: AbortSignal;
  readonly #requests = new OpenRequests();
  #probing = false;

  static async open(settings: Settings): Promise<Connection> {
    // Asking a stdio server which protocol it speaks hangs or ends many older ones, so that is the second try.
    const { url, type } = settings.config;
    if (url) return new Connection(settings, type === "sse" ? "legacy" : "auto").#open();
    return new Connection(settings, "legacy").#open().catch((error: Error) => {
      if (error.cause instanceof UnsupportedProtocolVersionError) return new Connection(settings, "auto").#open();
      throw error;
    });
  }

  private constructor(settings: Settings, mode: "auto" | "legacy") {
    const { name, config, context, account, on_tools, on_prompts } = settings;
    const log = (...words: unknown[]) => context.logger.debug(words.map(message_of).join(" "), { server: name });
    const roots = roots_of(config, context.workspace_path);
    this.#settings = settings;
    this.#client = new Client(
      { name: "downcity", version: manifest.version },
      {
        capabilities: { elicitation: { form: {}, url: {} }, ...(roots.length > 0 && { roots: {} }) },
        versionNegotiation: { mode },
        listChanged: {
          tools: { onChanged: (error, tools) => (tools ? on_tools(tools) : log(error)) },
          prompts: { onChanged: (error, prompts) => (prompts ? on_prompts(prompts) : log(error)) },
        },
        logger: { debug: log, warn: log },
      },
    );
    if (roots.length > 0) this.#client.setRequestHandler("roots/list", () => ({ roots }));
    this.#client.setRequestHandler("elicitation/create", ({ params }) => this.#elicit(params));
    this.#client.onerror = log;

    this.#signal = AbortSignal.any([settings.signal, AbortSignal.timeout(context.options.connect_timeout_ms)]);
    if (config.url) {
      const Http = config.type === "sse" ? SSEClientTransport : StreamableHTTPClientTransport;
      const options = { requestInit: { headers: config.headers }, fetch: account?.fetch };
      this.#transport = new Http(new URL(config.url), options);
      // With the older transport a session is one stream, and ends with it.
      this.#transport.onerror = (error) => (error instanceof SseError ? this.#close_if_open() : this.#close_if_gone());
      return;
    }
    const placement = place(name, config, context, getDefaultEnvironment());
    this.#placement = placement;
    this.#transport = new ProcessTransport({
      start: (on_data) =>
        placement.sandboxed
          ? start_in_sandbox(placement, context.shell, this.#signal, on_data)
          : start_on_host(placement, on_data),
      max_bytes: context.options.max_message_bytes,
      log,
    });
  }

  get instructions(): string | undefined {
    return this.#client.getInstructions();
  }

  get has_resources(): boolean {
    return this.#client.getServerCapabilities()?.resources !== undefined;
  }

  /** Adds advice to a failure that comes from the sandbox's having no network. */
  explain(result: CallToolResult): CallToolResult {
    if (result.isError && this.#placement?.sandboxed && OFFLINE.test(JSON.stringify(result.content))) {
      result.content.push({ type: "text", text: `This server runs in the sandbox. ${NETWORK_ADVICE}` });
    }
    return result;
  }

  /** Undefined if the server has forgotten this session, in which case the request had no effect. */
  async request<Result>(what: string, context: RequestContext, send: Send<Result>): Promise<Result | undefined> {
    const { timeout_ms } = this.#settings.context.options;
    using request = this.#requests.open(context, timeout_ms);
    const attempt = () => this.#requests.run(request, () => send(this.#client, request.options));
    try {
      return await attempt().catch(async (error) => {
        if (!(error instanceof UrlElicitationRequiredError)) throw error;
        // The server has refused the request until the user has visited these pages.
        for (const page of error.elicitations)
          if ((await this.#requests.run(request, () => this.#elicit(page))).action !== "accept") throw error;
        return attempt();
      });
    } catch (cause) {
      context.signal.throwIfAborted();
      if (this.#is_forgotten(cause)) return void (await this.#client.close());
      if (cause instanceof ProtocolError) throw new DowncityError("MCP_TOOL_FAILED", cause.message, { cause });
      if (request.has_timed_out) {
        const message = `${what} was silent for ${timeout_ms} ms, and may have done part of its work.`;
        throw new DowncityError("TOOL_TIMEOUT", `${message} The MCP plugin's timeout_ms sets the limit.`, { cause });
      }
      throw this.#failure(`failed during ${what}`, "The tool may have run. The next call connects again.", cause);
    }
  }

  async close(): Promise<void> {
    if (this.#transport instanceof StreamableHTTPClientTransport) {
      // A courtesy, which a server that is down or stuck must not hold up.
      await Promise.race([this.#transport.terminateSession().catch(() => {}), delay(1000, null, { ref: false })]);
    }
    await this.#client.close();
    await this.#transport.close();
  }

  async #open(): Promise<this> {
    const { name, context, on_tools, on_prompts, on_close } = this.#settings;
    const options = { signal: this.#signal, timeout: context.options.connect_timeout_ms };
    const given_up = Promise.withResolvers<never>();
    try {
      // The older transport takes no signal while it waits for its stream.
      using _ = addAbortListener(this.#signal, () => given_up.reject(this.#signal.reason));
      await Promise.race([this.#client.connect(this.#transport, options), given_up.promise]);
      const [{ tools }, { prompts }] = await Promise.all([
        this.#client.listTools(undefined, options),
        this.#client.listPrompts(undefined, options).catch((error) => {
          if (!(error instanceof ProtocolError)) throw error;
          context.logger.warn(`MCP server "${name}" did not list its prompts: ${error.message}`);
          return { prompts: [] };
        }),
      ]);
      on_tools(tools);
      on_prompts(prompts);
    } catch (cause) {
      const remedy =
        `${this.#placement?.advice ?? ""} Check its options, raise connect_timeout_ms, or mark it \`optional\`.`.trim();
      const failure = this.#failure("did not start", remedy, cause);
      await this.close();
      throw failure;
    }
    this.#client.onclose = on_close;
    return this;
  }

  async #elicit(params: ElicitRequestParams): Promise<ElicitResult> {
    const { name, context } = this.#settings;
    try {
      return await this.#requests.with_user(({ ask }) => elicit(name, params, ask));
    } catch (error) {
      context.logger.warn(`A question of MCP server "${name}" was not answered: ${message_of(error)}`);
      return { action: "cancel" };
    }
  }

  async #close_if_open(): Promise<void> {
    if (this.#client.onclose) await this.#client.close();
  }

  /** HTTP has no end of file. Without this, a call whose server died would wait for its timeout. */
  async #close_if_gone(): Promise<void> {
    if (this.#probing || !this.#client.onclose) return;
    this.#probing = true;
    try {
      await this.#client.listTools(undefined, { cacheMode: "bypass" });
    } catch (error) {
      const unreachable = error instanceof TypeError;
      if (unreachable || this.#is_forgotten(error)) await this.#client.close();
    } finally {
      this.#probing = false;
    }
  }

  /** The protocol says 404, and many servers say 400. */
  #is_forgotten(error: unknown): boolean {
    if (this.#transport.sessionId === undefined || !(error instanceof SdkHttpError)) return false;
    return error.status === 404 || (error.status === 400 && /session/i.test(error.message));
  }

  #failure(what: string, remedy: string, cause: unknown): DowncityError {
    const { name, account } = this.#settings;
    if (account?.challenge && is_refusal(cause)) {
      const fault = account.challenge.error === "insufficient_scope" ? "more permissions" : "you to sign in";
      return new DowncityError(
        "MCP_SIGN_IN_REQUIRED",
        `MCP server "${name}" needs ${fault}. Type ${account.how_to_sign_in}.`,
      );
    }
    const detail = this.#transport instanceof ProcessTransport ? this.#transport.stderr_tail : undefined;
    const summary = `MCP server "${name}" ${what} (${reason_of(cause)}). ${remedy}`;
    return new DowncityError("MCP_SERVER_FAILED", detail ? `${summary}\n${detail}` : summary, { cause });
  }
}

/** Whether the server answered 401 or 403. The SDK says so in several ways, and may wrap them. */
function is_refusal(error: unknown): boolean {
  if (error instanceof InsufficientScopeError) return true;
  if (error instanceof SdkHttpError) return error.status === 401 || error.status === 403;
  if (error instanceof SseError) return error.code === 401 || error.code === 403;
  return error instanceof Error && (/\(HTTP 40[13]\)/.test(error.message) || is_refusal(error.cause));
}

/** An error's message with its causes, since `fetch` gives the real reason only in `cause`. */
function reason_of(error: unknown): string {
  if (error instanceof SdkHttpError) return `HTTP ${error.status}: ${error.message.slice(0, 500)}`;
  const cause = error instanceof Error && error.cause;
  return cause ? `${error.message}: ${reason_of(cause)}` : message_of(error);
}
