import { hash } from "node:crypto";
import type { StorageKey } from "@downcity/workspace/protocol";

/** JSON keeps apart what UTF-8 would not, such as two lone surrogates. */
export function hash_of(key: StorageKey): string {
  return hash("sha256", JSON.stringify(key), "base64url");
}

/** The `hash`, `folder` and `key` columns of a log. */
export function address_of(key: StorageKey): [string, string, string] {
  return [hash_of(key), hash_of(key.slice(0, -1)), JSON.stringify(key)];
}
