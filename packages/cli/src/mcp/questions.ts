import { isDeepStrictEqual, stripVTControlCharacters } from "node:util";
import { DowncityError } from "@downcity/workspace/protocol";
import {
  acceptedContent,
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  INVALID_PARAMS,
  type InputRequiredResult,
  inputRequired,
  ProtocolError,
  type Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { describe_approval } from "../view/tools.ts";
import type { Call, CallRequest, Question } from "./call.ts";

/** An explicit yes, because a client may accept a form with no fields by itself. */
const FORM = {
  type: "object" as const,
  properties: { approve: { type: "boolean" as const, title: "Allow this call", default: false } },
  required: ["approve"],
};

/** Clients of 2026 declare their capabilities in each request, and older ones once. */
export function can_ask(server: Server, { mcpReq }: ServerContext): boolean {
  const declared = (mcpReq.envelope as Record<string, ClientCapabilities> | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
  const { elicitation } = declared ?? server.getClientCapabilities() ?? {};
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

/** The approvals that a client has yet to answer. For older clients the SDK turns each into an elicitation request. */
export class Questions {
  readonly #timeout_ms: number;
  /** By a random token that is good for one answer. */
  readonly #open = new Map<string, { call: Call; question: Question; timer: NodeJS.Timeout }>();

  constructor(timeout_ms: number) {
    this.#timeout_ms = timeout_ms;
  }

  ask(call: Call, question: Question): InputRequiredResult {
    const token = crypto.randomUUID();
    this.#open.set(token, { call, question, timer: setTimeout(() => this.#give_up(token), this.#timeout_ms) });
    const message = stripVTControlCharacters(describe_approval(question.approval).join("\n")).replace(/^\? /, "");
    const approval = inputRequired.elicit({ message, requestedSchema: FORM });
    return inputRequired({ inputRequests: { approval }, requestState: token });
  }

  /** The call that this request answers and carries on. Undefined if it starts a new one. */
  take_answer(request: CallRequest, { mcpReq }: ServerContext): Call | undefined {
    const token = mcpReq.requestState<string>();
    if (token === undefined) return undefined;
    const open = this.#open.get(token);
    if (!open || !isDeepStrictEqual(open.call.request, request)) {
      const message =
        "This call waits for no such approval: it was answered already, or too late. Make the call again.";
      throw new ProtocolError(INVALID_PARAMS, message);
    }
    this.#open.delete(token);
    clearTimeout(open.timer);
    open.question.answer(acceptedContent(mcpReq.inputResponses, "approval")?.approve === true);
    return open.call;
  }

  close(): void {
    for (const token of this.#open.keys()) this.#give_up(token);
  }

  #give_up(token: string): void {
    const open = this.#open.get(token);
    this.#open.delete(token);
    clearTimeout(open?.timer);
    open?.call.stop(new DowncityError("APPROVAL_DENIED", "The client did not answer the approval."));
  }
}
