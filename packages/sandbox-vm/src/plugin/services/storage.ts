import { z } from "zod";
import { check_storage, type Scope, type Service, service, type Use } from "./context.ts";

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

export const STORAGE_SERVICES: Record<string, Service> = {
  "storage.get": service({ key }, (args, use) => use.scope.queue.run(() => use.context.storage.get(args.key))),
  "storage.keys": service({}, (_, use) => use.scope.queue.run(() => use.context.storage.keys())),
  "storage.set": service({ key, value }, (args, use) =>
    within_quota(use, args.key, args.value, () => use.context.storage.set(args.key, args.value)),
  ),
  "storage.delete": service({ key }, (args, use) =>
    within_quota(use, args.key, undefined, () => use.context.storage.delete(args.key)),
  ),

  /** `update` is built on this, so that no lock is held while the plugin's code runs. False if the value has changed. */
  "storage.swap": service({ key, value, expected: z.string().optional() }, (args, use) => {
    const change = (current: unknown) => {
      if (JSON.stringify(current) !== args.expected) throw CHANGED;
      return args.value;
    };
    return within_quota(use, args.key, args.value, () => use.context.storage.update(args.key, change)).then(
      () => true,
      (error) => (error === CHANGED ? false : Promise.reject(error)),
    );
  }),
};
