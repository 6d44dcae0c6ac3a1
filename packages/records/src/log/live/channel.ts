import type { LogAddress } from "../inbox.ts";
import { LiveReceiver } from "./receiver.ts";
import { LiveSender } from "./sender.ts";

/** This process's two ends of a session's live events. It never receives what it has sent. */
export class LiveChannel<Event> {
  readonly sender: LiveSender<Event>;
  readonly receiver: LiveReceiver<Event>;

  /** `on_entries` is called when the receiver may have entries to take. */
  constructor(address: LogAddress, on_entries: () => void) {
    const name = crypto.randomUUID();
    this.sender = new LiveSender(address, name);
    this.receiver = new LiveReceiver(address, name, on_entries);
  }
}
