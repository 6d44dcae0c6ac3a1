import { DowncityError } from "@downcity/workspace/protocol";
import type { HistoryPage } from "../client/types.ts";
import { Groups } from "./groups/groups.ts";
import type { Settings } from "./options.ts";
import { Channels } from "./streams/channels.ts";
import { Outlets } from "./streams/outlet.ts";
import { Turns } from "./streams/turns.ts";

/** What the routes of one handler share. */
export class Server {
  readonly settings: Settings;
  readonly outlets: Outlets;
  readonly channels: Channels;
  readonly turns: Turns;
  readonly groups: Groups;
  readonly #life = new AbortController();
  /** Aborts when the handler is closed. */
  readonly signal: AbortSignal = this.#life.signal;

  constructor(settings: Settings) {
    this.settings = settings;
    this.groups = new Groups(settings);
    this.outlets = new Outlets(settings);
    this.channels = new Channels(settings);
    this.turns = new Turns(settings);
  }

  close(): Promise<void> {
    this.#life.abort(new DowncityError("SERVER_CLOSED", "The server is shutting down. Try again."));
    this.outlets.close(this.signal.reason);
    this.channels.close();
    this.turns.close();
    return this.groups.close();
  }
}

export function last_event_id(request: Request): string | undefined {
  return request.headers.get("last-event-id") || undefined;
}

export function page_of<Item>(
  all: readonly Item[],
  range: { limit: number; before?: number | undefined },
): HistoryPage<Item> {
  const end = Math.min(range.before ?? all.length, all.length);
  const start = Math.max(end - range.limit, 0);
  return { items: all.slice(start, end), start, total: all.length };
}
