/** How often a list is polled. A plugin can change its tools and commands at any time, and the host has no event for that. */
const CHECK_EVERY_MS = 3000;

/** The tools or the prompts, as MCP lists them. Once a client has had the list, it is told when that changes. */
export class WatchedList<Item extends { name: string }> {
  readonly #read: () => Promise<Item[]>;
  readonly #announce: () => Promise<void>;
  #known: string | undefined;
  #timer: NodeJS.Timeout | undefined;

  constructor(read: () => Promise<Item[]>, announce: () => Promise<void>) {
    this.#read = read;
    this.#announce = announce;
  }

  async list(): Promise<Item[]> {
    this.#timer ??= setInterval(() => this.check(), CHECK_EVERY_MS).unref();
    const items = await this.#read();
    this.#known = JSON.stringify(items);
    return items;
  }

  async has(name: string): Promise<boolean> {
    return (await this.#read()).some((item) => item.name === name);
  }

  check(): void {
    if (this.#known === undefined) return;
    // It fails only when the connection or the Agent is ending.
    this.#announce_change().catch(() => undefined);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  async #announce_change(): Promise<void> {
    const now = JSON.stringify(await this.#read());
    if (now === this.#known) return;
    this.#known = now;
    await this.#announce();
  }
}
