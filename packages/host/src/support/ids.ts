let prefix: string | undefined;
let count = 0;

/** Unique among all processes, and cheaper than a UUID. It can be guessed, so it is for messages and not for secrets. */
export function message_id(): string {
  prefix ??= `${crypto.randomUUID().replaceAll("-", "").slice(-18)}-`;
  return prefix + count++;
}
