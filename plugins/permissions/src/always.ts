// The user's "always" answers. They are in the plugin's private storage, which no tool or command reaches.
import type { PluginStorage, Verdict } from "@downcity/plugin-api";

const KEY = "always";
/** The user could not be shown more. */
const MAX_OFFER_LENGTH = 2000;

export async function remembered_in(storage: PluginStorage): Promise<string[]> {
  return (await storage.get<string[]>(KEY)) ?? [];
}

export function offer(entries: readonly string[], storage: PluginStorage): Exclude<Verdict, string>["always"] {
  const allows = entries.join(", and ");
  if (!allows || allows.length > MAX_OFFER_LENGTH) return undefined;
  return { allows, remember: () => storage.update<string[]>(KEY, (old = []) => [...new Set([...old, ...entries])]) };
}

export async function forget(entries: readonly string[], storage: PluginStorage): Promise<void> {
  await storage.update<string[]>(KEY, (old = []) => old.filter((entry) => !entries.includes(entry)));
}
