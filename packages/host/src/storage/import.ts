import { DowncityError, message_of } from "@downcity/workspace/protocol";

/** Runs `read`, which folds the records of an export, and blames whatever it throws on them. */
export function unless_damaged<T>(read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw new DowncityError("STORAGE_CORRUPT", `The import is damaged: ${message_of(cause)}`, { cause });
  }
}

export function fold<Entry>(state: { apply(record: Entry): void }, records: readonly Entry[]): void {
  for (const record of records) state.apply(record);
}

/** To import a session is to say that it belongs to `home`, wherever it has been before. */
export function rehomed<Header extends object, Entry extends { type: string }>(
  header: Header,
  rest: readonly Entry[],
  home: object,
): [Header, ...Entry[]] {
  return [{ ...header, ...home }, ...rest.filter(({ type }) => type !== "moved")];
}
