import type { PluginStorage } from "@downcity/plugin-api";
import { z } from "zod";
import { check_storage, count_in_session, type Scope, type Service, service, type Use, with_user } from "./context.ts";

interface Usage {
  total: number;
  sizes: Map<string, number>;
}

/** A key takes a block of the disk, however little it holds. */
const KEY_BYTES = 4096;
const CHANGED = Symbol("changed");
const usages = new WeakMap<Scope, Usage>();

const key = z.string();
const value = z.unknown().optional();

function size_of(name: string, stored: unknown): number {
  return stored === undefined ? 0 : Math.max(KEY_BYTES, Buffer.byteLength(name + JSON.stringify(stored)));
}

async function usage_of({ scope, context: { storage } }: Use): Promise<Usage> {
  const known = usages.get(scope);
  if (known) return known;
  const sizes = new Map<string, number>();
  for (const name of await storage.keys()) sizes.set(name, size_of(name, await storage.get(name)));
  const usage = { sizes, total: sizes.values().reduce((sum, size) => sum + size, 0) };
  usages.set(scope, usage);
  return usage;
}

function within_quota(use: Use, name: string, stored: unknown, write: () => Promise<unknown>): Promise<void> {
  return use.scope.queue.run(async () => {
    const usage = await usage_of(use);
    const size = size_of(name, stored);
    const growth = size - (usage.sizes.get(name) ?? 0);
    if (growth > 0) check_storage(usage.total + growth, use);
    await write();
    usage.total += growth;
    if (size > 0) usage.sizes.set(name, size);
    else usage.sizes.delete(name);
  });
}

function within_session_quota(use: Use, name: string, stored: unknown, write: () => Promise<unknown>) {
  count_in_session([name, stored], use);
  return write();
}

/** The services of `storage` or of `session_storage`. `limited` runs a write within its quota. */
function services_of(
  member: "storage" | "session_storage",
  limited: (use: Use, name: string, stored: unknown, write: () => Promise<unknown>) => Promise<unknown>,
): Record<string, Service> {
  const reading = (use: Use, read: (storage: PluginStorage) => unknown) =>
    member === "storage" ? use.scope.queue.run(() => read(use.context.storage)) : read(use.context[member]);
  return {
    [`${member}.get`]: service({ key }, (args, use) => reading(use, (storage) => storage.get(args.key))),
    [`${member}.keys`]: service({}, (_, use) => reading(use, (storage) => storage.keys())),
    [`${member}.set`]: service({ key, value }, (args, use) =>
      limited(use, args.key, args.value, () => use.context[member].set(args.key, args.value)),
    ),
    [`${member}.delete`]: service({ key }, (args, use) =>
      limited(use, args.key, undefined, () => use.context[member].delete(args.key)),
    ),

    // `update` is built on this, so that no lock is held while the plugin's code runs. False if the value has changed.
    [`${member}.swap`]: service({ key, value, expected: z.string().optional() }, (args, use) => {
      const change = (current: unknown) => {
        if (JSON.stringify(current) !== args.expected) throw CHANGED;
        return args.value;
      };
      return limited(use, args.key, args.value, () => use.context[member].update(args.key, change)).then(
        () => true,
        (error) => (error === CHANGED ? false : Promise.reject(error)),
      );
    }),
  };
}

export const STORAGE_SERVICES: Record<string, Service> = {
  ...services_of("storage", within_quota),
  ...with_user(services_of("session_storage", within_session_quota)),
};
