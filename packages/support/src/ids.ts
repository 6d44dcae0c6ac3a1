let prefix: string | undefined;
let count = 0;

/** Unique among all processes, and cheaper than a UUID. It can be guessed, so it is no secret. */
export function unique_id(): string {
  prefix ??= `${crypto.randomUUID().replaceAll("-", "").slice(-18)}-`;
  return prefix + count++;
}
