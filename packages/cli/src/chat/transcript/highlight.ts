import { createRequire } from "node:module";
import { style } from "../../terminal/output.ts";

type Format = Parameters<typeof style>[0];

/** Its own types would bring in those of the DOM. */
interface Highlighter {
  getLanguage(name: string): unknown;
  highlight(code: string, options: { language: string; ignoreIllegals: boolean }): { value: string };
}

/** Longer code stays plain, as some grammars take seconds over one long line. */
const LONGEST = { code: 100_000, line: 500 };
/** Only the terminal's own colours, which suit its background, light or dark. */
const FORMATS: Record<string, Format> = {
  keyword: "magenta",
  "selector-tag": "magenta",
  string: "green",
  regexp: "green",
  addition: "green",
  deletion: "red",
  number: "yellow",
  literal: "yellow",
  title: "blue",
  name: "blue",
  section: "blue",
  attr: "cyan",
  attribute: "cyan",
  built_in: "cyan",
  type: "cyan",
  comment: "dim",
  meta: "dim",
  subst: "reset",
};
const ENTITIES: Record<string, string> = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&#x27;": "'" };

const require = createRequire(import.meta.url);
let loaded: Highlighter | undefined;

/** The grammars take a moment to load, so the chat has that done while it waits for a model. */
export function load_highlighter(): Highlighter {
  loaded ??= require("highlight.js/lib/common") as Highlighter;
  return loaded;
}

/** The lines of the code, coloured if the language is known. */
export function highlight(code: string, label = ""): string[] {
  const [language = ""] = label.split(/\s/);
  const lines = code.split("\n");
  const is_long = code.length > LONGEST.code || lines.some(({ length }) => length > LONGEST.line);
  if (!language || is_long || !load_highlighter().getLanguage(language)) return lines;
  const { value: html } = load_highlighter().highlight(code, { language, ignoreIllegals: true });
  const open: (Format | undefined)[] = [];
  const coloured = html.replace(/<span class="(?:hljs-)?([\w-]*)[^>]*>|<\/span>|([^<\n]+)/g, (_, scope, escaped) => {
    if (escaped === undefined) {
      if (scope === undefined) open.pop();
      else open.push(FORMATS[scope] ?? open.at(-1));
      return "";
    }
    const text = escaped.replace(/&[#\w]+;/g, (entity: string) => ENTITIES[entity] ?? entity);
    const format = open.at(-1);
    return format ? style(format, text) : text;
  });
  return coloured.split("\n");
}
