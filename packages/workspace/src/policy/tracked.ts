import { peek } from "../files/paths.ts";

/** File times are coarse, so a file that changed this recently could change again and keep the same time. */
const SETTLE_MS = 20;

/** Names a path that a result depends on. With "identity", changes inside a folder or file do not count. */
export type Watch = (path: string, what?: "content" | "identity") => void;

/** Keeps the result of `compute` until a path that it watched changes, at the cost of one `lstat` for each. */
export function tracked<T>(compute: (watch: Watch) => T): () => T {
  let checks: (() => boolean)[] | undefined;
  let value: T;
  return () => {
    if (checks?.every((is_unchanged) => is_unchanged())) return value;
    const next: (() => boolean)[] = [];
    value = compute((path, what = "content") => next.push(stamp(path, what)));
    checks = next;
    return value;
  };
}

function stamp(path: string, what: "content" | "identity"): () => boolean {
  const before = peek(path);
  if (!before) return () => peek(path) === undefined;
  const { ino, mode, ctimeMs, size } = before;
  const by_identity = what === "identity" && !before.isSymbolicLink();
  if (!by_identity && Math.abs(Date.now() - ctimeMs) < SETTLE_MS) return () => false;
  return () => {
    const now = peek(path);
    return now?.ino === ino && now.mode === mode && (by_identity || (now.ctimeMs === ctimeMs && now.size === size));
  };
}
