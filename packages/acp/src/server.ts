import {
  agent as acp_agent,
  type InitializeResponse,
  MessageTooLargeError,
  ndJsonStream,
  PROTOCOL_VERSION,
  RequestError,
  type Stream,
} from "@agentclientprotocol/sdk";
import { error_info, ignore } from "@downcity/support";
import { DowncityError } from "@downcity/workspace/protocol";
import { guard_json_rpc, with_short_error } from "./guard.ts";
import { type AcpOptions, type AcpSettings, read_options } from "./options.ts";
import { ClientSessions } from "./sessions.ts";

/** The most JSON values in one message. The SDK takes kilobytes to describe each faulty value, and a prompt has few values. */
const MAX_VALUES = 10_000;

export interface AcpServer extends AsyncDisposable {
  /** Resolves once the connection has ended and its sessions are closed. Rejects if a message was too large. */
  readonly closed: Promise<void>;
  /** Stops the client's turns. One that waits for a permission stays waiting in storage. The Agent is not disposed. */
  close(): Promise<void>;
}

/**
 * Lets one client of the Agent Client Protocol, such as an editor, drive an Agent.
 *
 * - Sessions can be made, listed, loaded with their history, resumed, closed and deleted. A title is sent after the first
 *   prompt, and whenever one is set.
 * - A prompt may hold text, images and embedded resources, but no audio. A resource link becomes a path or an address for
 *   the model to read with its tools. A prompt sent during a turn joins it. One that starts with `/name` runs that command,
 *   and takes no attachment.
 * - Text, reasoning and the use of the context window are sent as they come. A tool call's kind, title, file and line come
 *   from the tool's `display`. A child's approvals and questions are asked like the session's own.
 * - A plugin's message is sent as an agent message, a panel as a Markdown plan, and a status as a notice. A client that
 *   lacks those gets messages, with only the latest status of each prompt.
 * - In a question's form, a field that forms have no type for is filled in as JSON. An answer that does not fit is asked
 *   for again, and the third declines the question.
 * - A request that waits when the client leaves is asked again when the session is opened, and the work then goes on with
 *   no prompt open. If the client turns it down at that point, the next prompt asks again.
 * - Cancelling ends the turn, its commands and its children, and withdraws an open request.
 * - A prompt stops with `end_turn`, `cancelled`, `max_tokens`, `max_turn_requests` (the Agent's `max_steps`) or `refusal`.
 *   A refused prompt stays in the history.
 * - A failure is a JSON-RPC error with Downcity's code as `data.code`. A message that is nested over 100 deep or holds over
 *   10,000 values gets `JSON_TOO_COMPLEX`, and the connection goes on.
 */
export function serve_acp(options: AcpOptions): AcpServer {
  const settings = read_options(options);
  const { max_message_bytes } = settings;
  const connection = acp_agent({ name: settings.agent.id })
    .onRequest("initialize", ({ params }) => {
      sessions.capabilities = params.clientCapabilities ?? {};
      return initialize_response(settings);
    })
    .onRequest("session/new", ({ params }) => with_rpc_errors(sessions.create(params)))
    .onRequest("session/load", ({ params }) => with_rpc_errors(sessions.open(params, { replay: true })))
    .onRequest("session/resume", ({ params }) => with_rpc_errors(sessions.open(params, { replay: false })))
    .onRequest("session/list", ({ params }) => with_rpc_errors(sessions.list(params)))
    .onRequest("session/close", ({ params }) => with_rpc_errors(sessions.close(params.sessionId)))
    .onRequest("session/delete", ({ params }) => with_rpc_errors(sessions.remove(params.sessionId)))
    .onRequest("session/prompt", ({ params, signal }) => with_rpc_errors(sessions.prompt(params, signal)))
    .onNotification("session/cancel", ({ params }) => sessions.cancel(params.sessionId))
    .connect(message_stream(settings));
  const sessions: ClientSessions = new ClientSessions(settings, connection);

  const closed = connection.closed.then(async () => {
    await sessions.close_all();
    const cause = connection.signal.reason;
    if (!(cause instanceof MessageTooLargeError)) return;
    const message = `The client sent a message of over ${max_message_bytes} bytes, which ended the connection.`;
    throw new DowncityError("MESSAGE_TOO_LARGE", `${message} Send less, or raise the limit.`, { cause });
  });
  // What one client sends must not bring down a program that does not wait for it.
  closed.catch(ignore);
  const close = () => {
    if (connection.signal.aborted) return closed.catch(ignore);
    connection.close();
    return closed;
  };
  return { closed, close, [Symbol.asyncDispose]: close };
}

function message_stream({ input, output, max_message_bytes }: AcpSettings): Stream {
  const limits = { max_bytes: max_message_bytes, max_values: MAX_VALUES };
  const guarded = input.pipeThrough(guard_json_rpc(limits, (refusal) => writer.write(refusal)));
  const { readable, writable } = ndJsonStream(output, guarded, { maxMessageBytes: max_message_bytes });
  const writer = writable.getWriter();
  return { readable, writable: new WritableStream({ write: (message) => writer.write(with_short_error(message)) }) };
}

function initialize_response({ agent, version, mcp_plugin }: AcpSettings): InitializeResponse {
  const has_mcp = mcp_plugin !== undefined;
  return {
    protocolVersion: PROTOCOL_VERSION,
    agentInfo: { name: agent.id, title: agent.name, version },
    authMethods: [],
    agentCapabilities: {
      loadSession: true,
      promptCapabilities: { image: true, embeddedContext: true, audio: false },
      // The protocol takes stdio servers for granted and has no flag for them.
      mcpCapabilities: { http: has_mcp, sse: has_mcp, _meta: { "downcity/stdio": has_mcp } },
      sessionCapabilities: { list: {}, resume: {}, close: {}, delete: {} },
    },
  };
}

/** Turns a failure into a JSON-RPC error with the same message, and with our code as `data.code`. */
async function with_rpc_errors<Result>(work: Promise<Result>): Promise<Result> {
  try {
    return await work;
  } catch (error) {
    const { code, message } = error_info(error);
    throw new RequestError(rpc_error_for(code).code, message, { code });
  }
}

function rpc_error_for(code: string): RequestError {
  if (/^SESSION_(NOT_FOUND|ARCHIVED)$/.test(code)) return RequestError.resourceNotFound();
  if (/^INVALID_|^PROMPT_TOO_LARGE$|^WORKSPACE_NOT_FOUND$/.test(code)) return RequestError.invalidParams();
  return RequestError.internalError();
}
