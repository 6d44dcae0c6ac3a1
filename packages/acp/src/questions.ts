import { CreateElicitationResponse, type ElicitationSchema, type PermissionOption } from "@agentclientprotocol/sdk";
import type { Question } from "@downcity/plugin-api";
import { abortable } from "@downcity/support";
import type { SessionContext } from "./context.ts";
import { ask_as_form, ask_by_field, type FormField, type FormRequest } from "./form.ts";
import { Dismissed, type Permissions } from "./permissions.ts";
import type { UpdateTranslator } from "./translator.ts";
import type { UpdateQueue } from "./update-queue.ts";

/**
 * Asks the client questions. One that has elicitation gets a form. Any other is asked field by field: for a choice with
 * a permission request, and for text with a message that the user's next prompt answers.
 */
export class Questions {
  readonly #context: SessionContext;
  readonly #updates: UpdateQueue;
  readonly #translator: UpdateTranslator;
  readonly #permissions: Permissions;
  #reply: PromiseWithResolvers<string> | undefined;
  #needs_reply = Promise.withResolvers<void>();

  constructor(context: SessionContext, updates: UpdateQueue, translator: UpdateTranslator, permissions: Permissions) {
    this.#context = context;
    this.#updates = updates;
    this.#translator = translator;
    this.#permissions = permissions;
  }

  get awaits_reply(): boolean {
    return this.#reply !== undefined;
  }

  /** Resolves when a question next needs a prompt as its answer. The open prompt must then end, to let the user type. */
  needs_reply(): Promise<void> {
    return this.#needs_reply.promise;
  }

  reply(text: string): void {
    this.#reply?.resolve(text);
    this.#reply = undefined;
  }

  /** Undefined if the user declines. */
  answer(question: Question, signal: AbortSignal): Promise<unknown> {
    if (this.#context.capabilities.elicitation?.form)
      return ask_as_form(question, (form) => this.#elicit(form, signal));
    return ask_by_field(question, (field, fault) => {
      const about = [field.label, field.description].filter(Boolean).join(": ");
      const lines = [fault, question.message, about].filter((line) => line) as string[];
      const is_choice = field.kind === "choice" || field.kind === "boolean";
      return is_choice ? this.#choose(lines.join(" "), field, signal) : this.#read(lines, field, signal);
    });
  }

  async #elicit({ message, requestedSchema }: FormRequest, signal: AbortSignal) {
    const { connection, session } = this.#context;
    await this.#updates.flushed();
    const response = await connection.client.request(
      "elicitation/create",
      { mode: "form", sessionId: session.id, message, requestedSchema: requestedSchema as ElicitationSchema },
      { cancellationSignal: signal, stopWaitingOnCancel: true },
    );
    if (response.action === "cancel") throw new Dismissed();
    return CreateElicitationResponse.isAccept(response) ? (response.content ?? {}) : undefined;
  }

  async #choose(title: string, field: FormField, signal: AbortSignal): Promise<string | undefined> {
    const choices = field.kind === "boolean" ? ["Yes", "No"] : field.choices;
    const options = choices.map((name, at): PermissionOption => ({ optionId: String(at), name, kind: "allow_once" }));
    if (!field.required) options.push({ optionId: "skip", name: "Skip", kind: "allow_once" });
    options.push({ optionId: "decline", name: "Decline", kind: "reject_once" });
    const call = { toolCallId: crypto.randomUUID(), title, kind: "other", status: "pending" } as const;
    this.#updates.send({ sessionUpdate: "tool_call", ...call });
    let answer: string | undefined;
    try {
      const chosen = await this.#permissions.choose(call, options, signal);
      answer = chosen === "skip" && !field.required ? "" : choices.find((_, at) => String(at) === chosen);
      return answer;
    } finally {
      const status = answer === undefined ? "failed" : "completed";
      this.#updates.send({ sessionUpdate: "tool_call_update", toolCallId: call.toolCallId, status });
    }
  }

  async #read(lines: string[], { choices, required }: FormField, signal: AbortSignal): Promise<string | undefined> {
    const listed = choices.length > 0 ? [`Any of these, with commas between them: ${choices.join(", ")}`] : [];
    const how = `(Your next message is the answer. ${required ? "" : "/skip leaves it out, and "}/decline declines.)`;
    this.#translator.say([...lines, ...listed, how].join("\n\n"));
    this.#reply = Promise.withResolvers();
    this.#needs_reply.resolve();
    this.#needs_reply = Promise.withResolvers();
    const text = await abortable(this.#reply.promise, signal).finally(() => (this.#reply = undefined));
    if (text === "/decline") return undefined;
    return text === "/skip" ? "" : text;
  }
}
