import type { PostgresStorageOptions } from "./options.ts";
import { PostgresStorage } from "./storage.ts";

export { PostgresStorage, type PostgresStorageOptions };

/** What a config's `storage: { use, options }` calls. */
export default function postgres_storage(options: PostgresStorageOptions): PostgresStorage {
  return new PostgresStorage(options);
}
