import type { Shown } from "@downcity/plugin-api";
import { style } from "../terminal/output.ts";
import { one_line, plain } from "../terminal/text.ts";

/** What a plugin displays, behind a mark that keeps it from passing for a reply or an approval. */
export function describe_shown({ place, markdown }: Shown): string[] {
  if (place === "card" || markdown.trim() === "") return [];
  if (place === "status") return [style("dim", `· ${one_line(markdown, 200)}`)];
  const lines = plain(markdown).trimEnd().split("\n");
  return lines.map((line) => `${style("blue", "│")} ${/^#{1,6} /.test(line) ? style("bold", line) : line}`);
}

/** The messages from `start` on, with what plugins display where it was first shown. Panels and statuses come last. */
export function* with_shown<Message, Each extends Shown>(
  messages: readonly Message[],
  start: number,
  shown: readonly Each[],
): Generator<{ message: Message } | { shown: Each }> {
  const end = messages.length;
  const placed = Map.groupBy(
    shown.filter(({ place }) => place !== "card"),
    ({ place, position }) => (place === "message" ? Math.min(position, end) : end),
  );
  for (let position = Math.max(0, start); position <= end; position++) {
    for (const each of placed.get(position) ?? []) yield { shown: each };
    if (position < end) yield { message: messages[position] as Message };
  }
}
