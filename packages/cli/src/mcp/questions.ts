import { isDeepStrictEqual } from "node:util";
import { DowncityError } from "@downcity/workspace/protocol";
import {
  acceptedContent,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type ElicitRequestFormParams,
  INVALID_PARAMS,
  type InputRequiredResult,
  inputRequired,
  ProtocolError,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import type { Call, CallRequest, Elicitation } from "./call.ts";

/** Clients of 2026 declare their capabilities in each request, and older ones once. */
export function can_ask(server: Server, { mcpReq }: ServerContext): boolean {
  const declared = (mcpReq.envelope as Record<string, ClientCapabilities> | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
  const { elicitation } = declared ?? server.getClientCapabilities() ?? {};
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

/** The approvals and questions that a client has yet to answer. For older clients the SDK turns each into an elicitation request. */
export class Questions {
  readonly #timeout_ms: number;
  /** By a random token that is good for one answer. */
  readonly #open = new Map<string, { call: Call; elicitation: Elicitation; timer: NodeJS.Timeout }>();

  constructor(timeout_ms: number) {
    this.#timeout_ms = timeout_ms;
  }

  ask(call: Call, elicitation: Elicitation): InputRequiredResult {
    const token = crypto.randomUUID();
    this.#open.set(token, { call, elicitation, timer: setTimeout(() => this.#give_up(token), this.#timeout_ms) });
    const form = inputRequired.elicit(elicitation.form as ElicitRequestFormParams);
    return inputRequired({ inputRequests: { form }, requestState: token });
  }

  /** The call that this request answers and carries on. Undefined if it starts a new one. */
  take_answer(request: CallRequest, { mcpReq }: ServerContext): Call | undefined {
    const token = mcpReq.requestState<string>();
    if (token === undefined) return undefined;
    const open = this.#open.get(token);
    if (!open || !isDeepStrictEqual(open.call.request, request)) {
      const message =
        "This call waits for no such approval or question: it was answered already, or too late. Make the call again.";
      throw new ProtocolError(INVALID_PARAMS, message);
    }
    this.#open.delete(token);
    clearTimeout(open.timer);
    open.elicitation.answer(acceptedContent(mcpReq.inputResponses, "form"));
    return open.call;
  }

  close(): void {
    for (const token of this.#open.keys()) this.#give_up(token);
  }

  #give_up(token: string): void {
    const open = this.#open.get(token);
    this.#open.delete(token);
    clearTimeout(open?.timer);
    open?.call.stop(new DowncityError("APPROVAL_DENIED", "The client did not answer in time."));
  }
}
