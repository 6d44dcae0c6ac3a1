import { LocalStorage } from "@downcity/workspace";
import { unless_failed } from "@downcity/workspace/checks";
import type { StorageScope } from "@downcity/workspace/protocol";

const KEPT = 100;
const LONGEST = 20_000;

/** What was entered in a project's earlier chats. It stays on this machine, whatever storage the config names. */
export class History {
  readonly #scope: StorageScope = new LocalStorage().scope(["input-history"]);
  readonly #key: string[];
  readonly #secrets: () => readonly string[];

  constructor(workspace: { id: string; get_secrets(): readonly string[] }) {
    this.#key = [workspace.id];
    this.#secrets = () => workspace.get_secrets();
  }

  /** The latest last. */
  async read(): Promise<string[]> {
    const { records = [] } = (await this.#scope.read(this.#key)) ?? {};
    const latest = records.slice(-KEPT);
    if (records.length > 2 * KEPT) await this.#scope.replace(this.#key, latest);
    return latest.map((record) => unless_failed(() => JSON.parse(record))).filter((text) => typeof text === "string");
  }

  async add(text: string): Promise<void> {
    if (text.length > LONGEST || this.#secrets().some((secret) => text.includes(secret))) return;
    await this.#scope.append(this.#key, [JSON.stringify(text)]);
  }
}
