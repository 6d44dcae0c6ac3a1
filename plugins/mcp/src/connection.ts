import { createRequire } from "node:module";
import { setTimeout as delay } from "node:timers/promises";
import { type CallContext, DowncityError, type EnterContext, message_of } from "@downcity/plugin-api";
import {
  type CallToolResult,
  Client,
  type Progress,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  StreamableHTTPClientTransport,
  type Tool,
  type Transport,
  UnsupportedProtocolVersionError,
} from "@modelcontextprotocol/client";
import { getDefaultEnvironment } from "@modelcontextprotocol/client/stdio";
import type { Options, ServerOptions } from "./options.ts";
import { NETWORK_ADVICE, type Placement, place } from "./placement.ts";
import { ProcessTransport } from "./process-transport.ts";
import { start_in_sandbox, start_on_host } from "./processes.ts";
import { roots_of } from "./roots.ts";

const { version } = createRequire(import.meta.url)("../package.json");

/** How common runtimes say that there is no network. */
const OFFLINE = /EAI_AGAIN|ENOTFOUND|ENETUNREACH|fetch failed|name resolution|network is unreachable|resolve host/i;

interface Settings {
  name: string;
  config: ServerOptions;
  context: EnterContext<Options>;
  /** Gives up connecting. */
  signal: AbortSignal;
  /** Called on connecting, and whenever the server's tools change. */
  on_tools(tools: Tool[]): void;
  /** Called once, when a connection that had opened ends. */
  on_close(): void;
}

/** One life of a server: a process, or a session over HTTP. */
export class Connection {
  readonly #settings: Settings;
  readonly #client: Client;
  readonly #transport: Transport;
  readonly #placement: Placement | undefined;
  /** Gives up connecting, also when that takes too long. */
  readonly #signal: AbortSignal;
  #probing = false;

  static async open(settings: Settings): Promise<Connection> {
    // Asking a stdio server which protocol it speaks hangs or ends many older ones, so that is the second try.
    if (settings.config.url) return new Connection(settings, "auto").#open();
    return new Connection(settings, "legacy").#open().catch((error: Error) => {
      if (error.cause instanceof UnsupportedProtocolVersionError) return new Connection(settings, "auto").#open();
      throw error;
    });
  }

  private constructor(settings: Settings, mode: "auto" | "legacy") {
    const { name, config, context, on_tools } = settings;
    const log = (...words: unknown[]) => context.logger.debug(words.map(message_of).join(" "), { server: name });
    const roots = roots_of(config, context.workspace_path);
    this.#settings = settings;
    this.#client = new Client(
      { name: "downcity", version },
      {
        capabilities: roots.length > 0 ? { roots: {} } : {},
        versionNegotiation: { mode },
        listChanged: { tools: { onChanged: (error, tools) => (tools ? on_tools(tools) : log(error)) } },
        logger: { debug: log, warn: log },
      },
    );
    if (roots.length > 0) this.#client.setRequestHandler("roots/list", () => ({ roots }));
    this.#client.onerror = log;

    this.#signal = AbortSignal.any([settings.signal, AbortSignal.timeout(context.options.connect_timeout_ms)]);
    if (config.url) {
      this.#transport = new StreamableHTTPClientTransport(new URL(config.url), {
        requestInit: { headers: config.headers },
      });
      this.#transport.onerror = () => this.#close_if_gone();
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

  /** Undefined if the server has forgotten this session, in which case the tool did not run. */
  async call(name: string, input: Record<string, unknown>, context: CallContext): Promise<CallToolResult | undefined> {
    const { timeout_ms } = this.#settings.context.options;
    const onprogress = ({ progress, total, message }: Progress) => {
      const count = total === undefined ? `${progress}` : `${progress}/${total}`;
      context.report({ stream: "stderr", text: message ? `${count} ${message}\n` : `${count}\n` });
    };
    try {
      const options = { signal: context.signal, timeout: timeout_ms, resetTimeoutOnProgress: true, onprogress };
      const result = await this.#client.callTool({ name, arguments: input }, options);
      if (result.isError && this.#placement?.sandboxed && OFFLINE.test(JSON.stringify(result.content))) {
        result.content.push({ type: "text", text: `This server runs in the sandbox. ${NETWORK_ADVICE}` });
      }
      return result;
    } catch (cause) {
      context.signal.throwIfAborted();
      if (this.#is_forgotten(cause)) return void (await this.#client.close());
      if (cause instanceof ProtocolError) throw new DowncityError("MCP_TOOL_FAILED", cause.message, { cause });
      if (cause instanceof SdkError && cause.code === SdkErrorCode.RequestTimeout) {
        const message = `${name} was silent for ${timeout_ms} ms, and may have done part of its work.`;
        throw new DowncityError("TOOL_TIMEOUT", `${message} The MCP plugin's timeout_ms sets the limit.`, { cause });
      }
      throw this.#failure(`failed during ${name}`, "The tool may have run. The next call connects again.", cause);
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
    const { context, on_tools, on_close } = this.#settings;
    const options = { signal: this.#signal, timeout: context.options.connect_timeout_ms };
    try {
      await this.#client.connect(this.#transport, options);
      on_tools((await this.#client.listTools(undefined, options)).tools);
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
    const detail = this.#transport instanceof ProcessTransport ? this.#transport.stderr_tail : undefined;
    const summary = `MCP server "${this.#settings.name}" ${what} (${reason_of(cause)}). ${remedy}`;
    return new DowncityError("MCP_SERVER_FAILED", detail ? `${summary}\n${detail}` : summary, { cause });
  }
}

/** `fetch` keeps the useful half of its story in `cause`. */
function reason_of(error: unknown): string {
  if (error instanceof SdkHttpError) return `HTTP ${error.status}: ${error.message.slice(0, 500)}`;
  const cause = error instanceof Error && error.cause;
  return cause ? `${error.message}: ${reason_of(cause)}` : message_of(error);
}
