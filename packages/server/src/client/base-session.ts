// What the sessions of Agents and of Groups have in common.

import type { GroupEvent } from "@downcity/group";
import type { SessionEvent } from "@downcity/plugin-api";
import { type ErrorInfo, type PromptOptions, to_base64 } from "@downcity/plugin-api";
import { APPROVAL_KEYS, QUESTION_KEYS, Queue } from "@downcity/support";
import { invalid_option, is_object, refuse_unknown, text_option } from "@downcity/workspace/checks";
import { type Awaitable, DowncityError, is_downcity_error } from "@downcity/workspace/protocol";
import type { Call } from "./connection.ts";
import type { Endpoint } from "./endpoint.ts";
import { follow } from "./event-stream.ts";
import { type SubscribeOptions, Subscriptions } from "./subscriptions.ts";
import type { HistoryPage } from "./types.ts";
import { Watch } from "./watch.ts";

const WHOLE_HISTORY_PAGE = 1000;

export interface InWorkspace {
  /** The id of one of the Workspaces that the server offers, or anything with that id. Default: the first. */
  workspace?: string | { readonly id: string } | undefined;
}

/** The query that chooses a Workspace. Other options are refused: a misspelt one would choose the server's first. */
export function workspace_query(options: InWorkspace = {}): Call["query"] {
  if (!is_object(options)) throw invalid_option("options", "an object such as { workspace }", options);
  refuse_unknown("This call", options, ["workspace"]);
  const { workspace } = options as InWorkspace;
  return { workspace: typeof workspace === "object" ? text_option("workspace.id", workspace?.id) : workspace };
}

/** `crypto.randomUUID` is missing from a page that came over plain HTTP. */
export function random_id(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** A prompt as JSON, with bytes as base64 and an id that makes it safe to send again. The server checks the rest. */
export function prompt_body<Prompt extends Pick<PromptOptions, "query" | "id">>(options: Prompt): Prompt {
  if (!is_object(options)) throw invalid_option("prompt", "an object such as { query }", options);
  const { query } = options;
  const id = options.id ?? random_id();
  if (!Array.isArray(query)) return { ...options, id };
  const parts = query.map((part) =>
    part?.data instanceof Uint8Array ? { ...part, data: to_base64(part.data) } : part,
  );
  return { ...options, id, query: parts };
}

const REQUEST_KEYS = [...APPROVAL_KEYS, ...QUESTION_KEYS];

/** An answer to an approval or a question, as the server takes it. */
export function answer_body(answer: object): object {
  if (!is_object(answer)) throw invalid_option("answer", "an object with the id of the request", answer);
  return Object.fromEntries(Object.entries(answer).filter(([key]) => !REQUEST_KEYS.includes(key)));
}

/** The methods for the sessions of an Agent or a Group. `locate` gives their endpoint in a Workspace. */
export function session_methods<Info, Session>(
  locate: (options?: InWorkspace) => Awaitable<Endpoint>,
  Session: new (sessions: Endpoint, info: Info) => Session,
) {
  async function change(id: string, path: string[], options: InWorkspace | undefined, call: Partial<Call>) {
    await (await locate(options)).at([text_option("id", id), ...path]).send(call);
  }
  return {
    archive: (id: string, options?: InWorkspace) =>
      change(id, ["archive"], options, { method: "POST", done_if: "SESSION_ARCHIVED" }),
    restore: (id: string, options?: InWorkspace) => change(id, ["restore"], options, { method: "POST" }),
    remove: (id: string, options?: InWorkspace) =>
      change(id, [], options, { method: "DELETE", done_if: "SESSION_NOT_FOUND" }),
    async create({ workspace, ...body }: InWorkspace & { id?: string } = {}): Promise<Session> {
      const sessions = await locate({ workspace });
      return new Session(sessions, await create_session(sessions, body));
    },
    async get(id: string, options?: InWorkspace): Promise<Session> {
      const sessions = await locate(options);
      return new Session(sessions, await sessions.at([text_option("id", id)]).send());
    },
    async read<Page>(id: string, { workspace, ...range }: InWorkspace & { limit?: number } = {}): Promise<Page> {
      return (await locate({ workspace })).at([text_option("id", id), "stored"], range).send();
    },
    async list<Page>({ workspace, ...query }: InWorkspace & { limit?: number } = {}): Promise<Page> {
      return (await locate({ workspace })).at([], query).send();
    },
  };
}

/** A random id can be nobody else's, so a request with one is safe to send again when its answer was lost. */
async function create_session<Info>(sessions: Endpoint, body: { id?: string }): Promise<Info> {
  const id = body.id ?? random_id();
  const done_if = body.id === undefined ? "SESSION_EXISTS" : undefined;
  const created = await sessions.send<Info | undefined>({ method: "POST", body: { ...body, id }, done_if });
  try {
    return created ?? (await sessions.at([id]).send());
  } catch (error) {
    if (!is_downcity_error(error, "SESSION_NOT_FOUND")) throw error;
    // A host that froze during the first try holds the id's lease, but has stored no session.
    return create_session(sessions, body);
  }
}

export abstract class BaseSession<
  Item,
  Event extends SessionEvent | GroupEvent,
  State extends { start: number; messages: Item[]; approvals: unknown[]; questions: unknown[]; shown: unknown[] },
> {
  readonly id: string;
  protected readonly sessions: Endpoint;
  protected readonly endpoint: Endpoint;
  protected readonly subscriptions: Subscriptions<Event>;
  /** Prompts reach the server in the order that they were made. */
  protected readonly order = new Queue();
  /** What a watch shows until the server has answered. */
  protected abstract readonly empty: State;

  constructor(sessions: Endpoint, { id }: { id: string }) {
    this.id = id;
    this.sessions = sessions;
    this.endpoint = sessions.at([id]);
    this.subscriptions = new Subscriptions(this.endpoint.at(["events"]));
  }

  /** Returns the function that unsubscribes. Until then it reconnects by itself, and keeps a Node process alive. */
  subscribe(listener: (event: Event) => void, options?: SubscribeOptions): () => void {
    return this.subscriptions.add(listener, options);
  }

  /** The whole history. */
  async messages(): Promise<Item[]> {
    const pages = [await this.history({ limit: WHOLE_HISTORY_PAGE })];
    for (let before = pages[0]?.start; before; before = pages[0]?.start) {
      pages.unshift(await this.history({ before, limit: WHOLE_HISTORY_PAGE }));
    }
    return pages.flatMap((page) => page.items);
  }

  /** The last `limit` (50) messages, or those that come before the index `before`. */
  history(range: { limit?: number; before?: number } = {}): Promise<HistoryPage<Item>> {
    return this.endpoint.at(["messages"], range).send();
  }

  /** The session as it stands, for a user interface. It starts with the last `limit` (50) messages. */
  watch({ limit }: { limit?: number } = {}): Watch<State> {
    return new Watch(this.endpoint.at([], { limit }), this.empty);
  }

  approvals(): Promise<State["approvals"]> {
    return this.endpoint.items("approvals");
  }

  questions(): Promise<State["questions"]> {
    return this.endpoint.items("questions");
  }

  shown(): Promise<State["shown"]> {
    return this.endpoint.items("shown");
  }

  async stop(): Promise<void> {
    await this.order.pending;
    await this.post("stop", {});
  }

  /** Starts a command once, and follows it to its end over any number of connections. `path` leads to the commands. */
  protected async run_command<Result>(path: string[], command: object): Promise<Result> {
    if (!is_object(command)) throw invalid_option("command", "an object such as { name, args }", command);
    await this.order.pending;
    await this.subscriptions.opened;
    const id = random_id();
    const commands = this.endpoint.at(path);
    let outcome: { error?: ErrorInfo } | undefined;
    await follow(commands.at([id]), {
      first: { ...commands.call, method: "POST", body: { ...command, id } },
      reconnect_ms: commands.connection.reconnect_ms,
      on_frames(frames) {
        outcome = frames.find(({ event }) => event === "message")?.data as typeof outcome;
        return outcome !== undefined;
      },
    });
    if (outcome?.error) throw new DowncityError(outcome.error.code, outcome.error.message);
    return outcome as Result;
  }

  protected async post<Result>(name: string, body: object, { once = false } = {}): Promise<Result> {
    await this.subscriptions.opened;
    return this.endpoint.at([name]).send({ method: "POST", body, once });
  }
}
