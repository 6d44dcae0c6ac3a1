import { AsyncLocalStorage } from "node:async_hooks";
import type { Approval, OutputChunk } from "@downcity/plugin-api";
import { DowncityError } from "@downcity/workspace/protocol";
import type { ServerContext } from "@modelcontextprotocol/server";
import { Progress } from "./progress.ts";

export interface CallRequest {
  name: string;
  input: unknown;
}

export interface Question {
  approval: Approval;
  answer(approved: boolean): void;
}

type CallResult = { output: unknown } | { error: unknown };
type Run = (controls: { signal: AbortSignal; on_output(chunk: OutputChunk): void }) => Promise<unknown>;

const current = new AsyncLocalStorage<Call>();

/** Asks the MCP client whose call is running. It is the Agent's default `on_approval`, so one in the config replaces it. */
export function ask_client(approval: Approval): Promise<boolean> {
  return current.getStore()?.ask(approval) ?? nobody_to_ask(approval, "no client's call is waiting for it");
}

function nobody_to_ask({ name }: Approval, cause: string): never {
  const remedy = "The user can run it with `downcity call`, or approve every call by starting `downcity mcp --yes`.";
  throw new DowncityError("APPROVAL_REQUIRED", `${name} needs approval, and ${cause}, so it did not run. ${remedy}`);
}

/**
 * One run of a tool. To ask a question, MCP ends the request, and the client repeats it with the answer. The run waits
 * meanwhile and the repeat picks it up, so that no hook or half-done action runs twice.
 */
export class Call {
  readonly request: CallRequest;
  readonly #can_ask: boolean;
  readonly #stop = new AbortController();
  readonly #questions: Question[] = [];
  #ending: CallResult | undefined;
  #changed = Promise.withResolvers<void>();
  readonly #progress = new Progress();

  constructor(request: CallRequest, can_ask: boolean, run: Run) {
    this.request = structuredClone(request);
    this.#can_ask = can_ask;
    const controls = { signal: this.#stop.signal, on_output: ({ text }: OutputChunk) => this.#progress.add(text) };
    const end = (ending: CallResult) => {
      this.#ending = ending;
      for (const question of this.#questions.splice(0)) question.answer(false);
      this.#changed.resolve();
    };
    current.run(this, run, controls).then(
      (output) => end({ output }),
      (error) => end({ error }),
    );
  }

  ask(approval: Approval): Promise<boolean> {
    if (this.#ending) nobody_to_ask(approval, "the call that made it has ended");
    if (!this.#can_ask) nobody_to_ask(approval, "this MCP client cannot ask for it (it has no elicitation)");
    return new Promise((answer) => {
      this.#questions.push({ approval, answer });
      this.#changed.resolve();
    });
  }

  /** Serves one request: until the run ends or has a question. */
  async serve_request(context: ServerContext): Promise<CallResult | { question: Question }> {
    const { signal } = context.mcpReq;
    const cancel = () => this.stop(new DowncityError("CALL_CANCELLED", "The client cancelled the call."));
    if (signal.aborted) cancel();
    else signal.addEventListener("abort", cancel, { once: true });
    this.#progress.report_to(context);
    while (!this.#ending && this.#questions.length === 0) {
      this.#changed = Promise.withResolvers();
      await this.#changed.promise;
    }
    this.#progress.pause();
    return this.#ending ?? { question: this.#questions.shift() as Question };
  }

  stop(reason: DowncityError): void {
    this.#stop.abort(reason);
  }
}
