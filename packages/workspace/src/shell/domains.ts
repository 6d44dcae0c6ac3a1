import { parse_json } from "../checks/json.ts";
import { text_option } from "../checks/options.ts";
import type { AllowedDomains } from "../protocol/shell.ts";
import type { StorageScope } from "../protocol/storage.ts";

const KEY = ["allowed-domains"];

/** A log in private storage, which no tool or command reaches. A domain's last record counts. */
export class ProjectDomains implements AllowedDomains {
  readonly #scope: StorageScope;

  constructor(scope: StorageScope) {
    this.#scope = scope;
  }

  async list(): Promise<string[]> {
    const domains = new Set<string>();
    for (const record of (await this.#scope.read(KEY))?.records ?? []) {
      const { domain, allowed } = parse_json(record, "An allowed domain") as { domain: string; allowed: boolean };
      if (allowed) domains.add(domain);
      else domains.delete(domain);
    }
    return [...domains].sort();
  }

  allow(domain: string): Promise<void> {
    return this.#scope.append(KEY, [JSON.stringify({ domain, allowed: true })]);
  }

  async withdraw(domain: string): Promise<void> {
    await this.#scope.append(KEY, [JSON.stringify({ domain: text_option("domain", domain), allowed: false })]);
  }
}
