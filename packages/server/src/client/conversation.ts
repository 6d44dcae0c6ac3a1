import type { PromptOptions } from "@downcity/plugin-api";
import { Queue, to_base64 } from "@downcity/support";
import { is_downcity_error } from "@downcity/workspace/protocol";
import type { Call, Connection } from "./connection.ts";
import { type SubscribeOptions, Subscriptions } from "./subscriptions.ts";
import type { HistoryPage } from "./types.ts";
import { Watch } from "./watch.ts";

/** Where an Agent's or a Group's sessions are on the server. */
export interface Place {
  path: readonly string[];
  workspace: string | undefined;
}

/** `crypto.randomUUID` is missing from a page that came over plain HTTP. */
export function random_id(): string {
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/** Bytes travel as base64. Whatever else is wrong with a query, the server says. */
export function encode_query(query: PromptOptions["query"]): PromptOptions["query"] {
  if (!Array.isArray(query)) return query;
  return query.map((part) => (part?.data instanceof Uint8Array ? { ...part, data: to_base64(part.data) } : part));
}

/** Returns the id. One that is chosen here can be nobody else's, so a request whose answer was lost can be sent again. */
export async function create_session(connection: Connection, place: Place, body: { id?: string }): Promise<string> {
  const { path, ...query } = place;
  const id = body.id ?? random_id();
  const done_if = body.id === undefined ? "SESSION_EXISTS" : undefined;
  if (await connection.json({ method: "POST", path, query, body: { ...body, id }, done_if })) return id;
  // A host that froze in the middle of the first try holds the id, but has no session to show for it.
  const made = await connection.json({ path: [...path, id], query }).catch((error) => {
    if (!is_downcity_error(error, "SESSION_NOT_FOUND")) throw error;
  });
  return made ? id : create_session(connection, place, body);
}

const WHOLE_HISTORY_PAGE = 1000;

/** What the sessions of Agents and of Groups have in common. */
export abstract class Conversation<Item, Event, State extends { start: number; messages: Item[] }> {
  readonly id: string;
  protected readonly connection: Connection;
  protected readonly place: Place;
  protected readonly subscriptions: Subscriptions<Event>;
  /** Prompts reach the server in the order that they were made. */
  protected readonly order = new Queue();
  protected abstract readonly empty: State;

  constructor(connection: Connection, place: Place, id: string) {
    this.id = id;
    this.connection = connection;
    this.place = place;
    this.subscriptions = new Subscriptions(connection, this.at(["events"]));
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
    return this.connection.json(this.at(["messages"], range));
  }

  /** The session as it stands, for a user interface. It starts with the last `limit` (50) messages. */
  watch({ limit }: { limit?: number } = {}): Watch<State> {
    const history = (range: { before: number }) => this.history({ ...range, limit });
    return new Watch({ connection: this.connection, call: this.at(["view"], { limit }), history }, this.empty);
  }

  async stop(): Promise<void> {
    await this.order.pending;
    await this.post("stop", {});
  }

  protected at(path: string[], query: Call["query"] = {}): Call {
    return { path: [...this.place.path, this.id, ...path], query: { ...query, workspace: this.place.workspace } };
  }

  protected async post<Result>(name: string, body: object, more: Partial<Call> = {}): Promise<Result> {
    await this.subscriptions.opened;
    return this.connection.json({ ...this.at([name]), method: "POST", body, ...more });
  }
}
