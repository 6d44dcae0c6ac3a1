import { is_object } from "../../checks/index.ts";
import { unless_failed } from "../../checks/unless-failed.ts";
import { without_sequences } from "../../shell/screen.ts";

const HEADING = "[A notebook's cells. The file itself is JSON, with each line of a cell as one quoted string.]";

/** A Jupyter notebook's cells and their outputs, without images. Undefined if the text is not one of format 4. */
export function notebook_text(json: string): string | undefined {
  const cells: unknown = unless_failed(() => JSON.parse(json).cells);
  if (!Array.isArray(cells) || !cells.every(is_object)) return undefined;
  const shown = cells.flatMap(({ cell_type, source, outputs }, index) => [
    `[Cell ${index + 1}: ${cell_type}]`,
    text_of(source),
    ...(Array.isArray(outputs) ? outputs.filter(is_object).map((output) => `[Output]\n${output_text(output)}`) : []),
  ]);
  return [HEADING, ...shown].map((text) => text.replace(/\n?$/, "\n")).join("");
}

/** The format allows a text, or a list of its lines. */
const text_of = (value: unknown, separator = "") => [value ?? []].flat().join(separator);

function output_text({ text, data, ename, evalue, traceback }: Record<string, unknown>): string {
  if (ename !== undefined) return without_sequences(text_of(traceback, "\n")) || `${ename}: ${evalue}`;
  if (!is_object(data)) return without_sequences(text_of(text));
  const types = Object.keys(data);
  const best = ["text/markdown", "text/plain", "text/html"].find((type) => types.includes(type));
  const others = types.filter((type) => !best || type.startsWith("image/")).map((type) => `[${type}, not shown]`);
  return [...(best ? [text_of(data[best])] : []), ...others].join("\n");
}
