import { changed_value, type PluginStorage, value_json } from "@downcity/plugin-api";
import { Queue } from "@downcity/support";
import { text_option } from "@downcity/workspace/checks";
import type { JsonValue, StorageScope } from "@downcity/workspace/protocol";
import { with_lock } from "./lock.ts";
import { FORMAT, parse_records } from "./record-log.ts";

/** Each value is a log of one record, under `plugins/<name>/.storage/`. */
export function plugin_storage(scope: StorageScope, plugin: string): PluginStorage {
  const folder = ["plugins", plugin, ".storage"];
  const key_of = (key: string) => [...folder, text_option("key", key)];
  const updates = new Queue();

  async function get<Value = JsonValue>(key: string): Promise<Value | undefined> {
    const page = await scope.read(key_of(key));
    return parse_records<{ value: Value }>(page?.records ?? [], `"${key}" of plugin "${plugin}"`)[0]?.value;
  }

  async function set(key: string, value: unknown): Promise<void> {
    if (value === undefined) return scope.remove(key_of(key));
    await scope.replace(key_of(key), [`{"format":${FORMAT},"value":${value_json(key, value)}}`]);
  }

  return {
    get,
    set,
    update: <Value>(key: string, change: (value: Value | undefined) => Value) =>
      updates.run(() =>
        with_lock(scope, ["plugins", plugin, ".lock"], async () => {
          const value = await changed_value(key, change(await get<Value>(key)));
          await set(key, value);
          return value;
        }),
      ),
    delete: async (key) => scope.remove(key_of(key)),
    keys: async () => (await scope.list(folder)).map((entry) => entry.name).sort(),
  };
}
