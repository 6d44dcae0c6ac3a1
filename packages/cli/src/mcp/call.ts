import { AsyncLocalStorage } from "node:async_hooks";
import { ask_as_form, type FormRequest } from "@downcity/agent/rpc";
import type { Approval, OutputChunk, Question, Shown, ToolDisplay } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import { without_sequences } from "@downcity/workspace/screen";
import type { ServerContext } from "@modelcontextprotocol/server";
import { describe_approval } from "../view/tools.ts";
import { Progress } from "./progress.ts";

export interface CallRequest {
  method: "tools/call" | "prompts/get";
  name: string;
  input: unknown;
}

/** An approval or a question, as an elicitation. */
export interface Elicitation {
  form: FormRequest;
  /** Takes what was filled in, or undefined if the user declined. */
  answer(content: Record<string, unknown> | undefined): void;
}

export interface CallControls {
  signal: AbortSignal;
  on_output(chunk: OutputChunk): void;
  on_show(shown: Shown): void;
}

export type CallResult = ({ output: unknown } | { error: unknown }) & { shown: Shown[] };

/** An explicit yes, because a client may accept a form with no fields by itself. */
const APPROVAL_FORM: FormRequest["requestedSchema"] = {
  type: "object",
  properties: { approve: { type: "boolean", title: "Allow this call", default: false } },
  required: ["approve"],
};

const current = new AsyncLocalStorage<Call>();

/** The Agent's default callbacks, which ask the MCP client whose call is running. Those of a config replace them. */
export const ASK_CLIENT = {
  async on_approval(approval: Approval): Promise<boolean> {
    const call = asking_call((cause) => {
      const remedy =
        "The user can run it with `downcity call`, or approve every call by starting `downcity mcp --yes`.";
      const message = `${approval.name} needs approval, and ${cause}, so it did not run. ${remedy}`;
      return new DowncityError("APPROVAL_REQUIRED", message);
    });
    const lines = describe_approval(approval, call.display_of(approval.name));
    const message = without_sequences(lines.join("\n")).replace(/^\? /, "");
    return (await call.ask({ message, requestedSchema: APPROVAL_FORM }))?.approve === true;
  },
  on_question(question: Question): Promise<unknown> {
    const call = asking_call((cause) => {
      const remedy = "Use a client that has elicitation, or the `downcity` command in a terminal.";
      return new DowncityError("ANSWER_REQUIRED", `"${question.message}" needs an answer, and ${cause}. ${remedy}`);
    });
    return ask_as_form(question, (form) => call.ask(form));
  },
};

function asking_call(refusal: (cause: string) => DowncityError): Call {
  const call = current.getStore();
  if (!call) throw refusal("no client's call is waiting for it");
  if (call.has_ended) throw refusal("the call that made it has ended");
  if (!call.can_ask) throw refusal("this MCP client cannot ask for it (it has no elicitation)");
  return call;
}

/**
 * One run of a tool or a command. To ask a question, MCP ends the request, and the client repeats it with the answer. The run waits
 * meanwhile and the repeat picks it up, so that no hook or half-done action runs twice.
 */
export class Call {
  readonly request: CallRequest;
  readonly can_ask: boolean;
  readonly display_of: (tool: string) => ToolDisplay | undefined;
  readonly #stop = new AbortController();
  readonly #elicitations: Elicitation[] = [];
  /** What plugins display now, by id, and what of it the client has yet to be told. */
  readonly #shown = new Map<string, Shown>();
  readonly #untold = new Map<string, Shown>();
  #ending: CallResult | undefined;
  #changed = Promise.withResolvers<void>();
  readonly #progress = new Progress();

  constructor(
    request: CallRequest,
    { can_ask, display_of }: Pick<Call, "can_ask" | "display_of">,
    run: (controls: CallControls) => Promise<unknown>,
  ) {
    this.request = structuredClone(request);
    this.can_ask = can_ask;
    this.display_of = display_of;
    const controls: CallControls = {
      signal: this.#stop.signal,
      on_output: ({ text }) => this.#progress.add(text),
      on_show: (shown) => this.#show(shown),
    };
    const end = (ending: { output: unknown } | { error: unknown }) => {
      this.#ending = { ...ending, shown: [...this.#shown.values()] };
      for (const elicitation of this.#elicitations.splice(0)) elicitation.answer(undefined);
      this.#changed.resolve();
    };
    current.run(this, run, controls).then(
      (output) => end({ output }),
      (error) => end({ error }),
    );
  }

  get has_ended(): boolean {
    return this.#ending !== undefined;
  }

  ask(form: FormRequest): Promise<Record<string, unknown> | undefined> {
    return new Promise((answer) => {
      this.#elicitations.push({ form, answer });
      this.#changed.resolve();
    });
  }

  /** Serves one request: until the run ends or has a question. */
  async serve_request(context: ServerContext): Promise<CallResult | { elicitation: Elicitation }> {
    const { signal } = context.mcpReq;
    const cancel = () => this.stop(new DowncityError("CALL_CANCELLED", "The client cancelled the call."));
    if (signal.aborted) cancel();
    else signal.addEventListener("abort", cancel, { once: true });
    this.#progress.report_to(context);
    while (this.#untold.size > 0 || (!this.#ending && this.#elicitations.length === 0)) {
      this.#changed = Promise.withResolvers();
      const [shown] = this.#untold.values();
      if (shown) this.#untold.delete(shown.id);
      // Logging fails only when the connection has ended, which stops the call.
      await (shown
        ? context.mcpReq.log("notice", shown.markdown, shown.plugin).catch(() => undefined)
        : this.#changed.promise);
    }
    this.#progress.pause();
    return this.#ending ?? { elicitation: this.#elicitations.shift() as Elicitation };
  }

  stop(reason: DowncityError): void {
    this.#stop.abort(reason);
  }

  #show({ id, plugin, place, markdown, position }: Shown): void {
    for (const table of [this.#shown, this.#untold]) {
      if (markdown) table.set(id, { id, plugin, place, markdown, position });
      else table.delete(id);
    }
    this.#changed.resolve();
  }
}
