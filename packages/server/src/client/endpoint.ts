import type { Call, Connection } from "./connection.ts";

/** A path and a query on one server. */
export class Endpoint {
  readonly connection: Connection;
  readonly call: Pick<Call, "path" | "query">;

  constructor(connection: Connection, path: Call["path"] = [], query: Call["query"] = {}) {
    this.connection = connection;
    this.call = { path, query };
  }

  /** The endpoint at further segments of the path, or with more in its query. */
  at(path: string[], query?: Call["query"]): Endpoint {
    return new Endpoint(this.connection, [...this.call.path, ...path], { ...this.call.query, ...query });
  }

  send<Result>(options: Omit<Call, "path" | "query"> = {}): Promise<Result> {
    return this.connection.json({ ...this.call, ...options });
  }

  /** Gets a list, which the server sends as `{ items }`. */
  async items<Item>(name: string): Promise<Item[]> {
    return (await this.at([name]).send<{ items: Item[] }>()).items;
  }
}
