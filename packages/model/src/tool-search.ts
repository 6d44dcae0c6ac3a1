// How the model learns of deferred tools: a short outline in every request, and a search.
import type { LanguageModelV4FunctionTool as Tool } from "@ai-sdk/provider";
import { cut_middle } from "@downcity/support";

const OUTLINE_BYTES = 1200;
const MAX_DESCRIBED = 5;
const MAX_NAMED = 8;
/** A match is described in full if it scores this share of the best one's score. */
const NEAR_BEST = 0.75;
/** How much a word counts in a tool's name, its description and its arguments' names. */
const WEIGHTS = [3, 1, 0.5];

/** The names if they are few. Otherwise each prefix, such as a server's, with the commonest words of its tools' names. */
export function describe_tools(tools: readonly Tool[]): string {
  const names = tools.map(({ name }) => name);
  const all = names.join(", ");
  if (all.length <= OUTLINE_BYTES) return all;
  const groups = Map.groupBy(names, (name) => /^([^_]*_){1,2}/.exec(name)?.[0] ?? "");
  const lines = [...groups].map(([prefix, members]) => {
    const words = members.flatMap((name) => split_words(name.slice(prefix.length)));
    const by_use = [...Map.groupBy(words, String)].sort(([, a], [, b]) => b.length - a.length);
    let line = `${prefix}* (${members.length}):`;
    for (const [word] of by_use) if (line.length + word.length + 2 <= OUTLINE_BYTES / groups.size) line += ` ${word}`;
    return line;
  });
  return cut_middle(lines.join("\n"), OUTLINE_BYTES, () => "\n…\n");
}

/** The answer to a search, as text for the model. */
export function search_tools(tools: readonly Tool[], query: string): string {
  const words = new Set(query.split(/[^\w-]+/));
  const named = tools.filter(({ name }) => words.has(name));
  // One word of a query may be a tool's whole name by chance.
  words.delete("");
  if (named.length > 0 && named.length * 2 > words.size) return named.map(in_full).join("\n\n");

  const matches = rank(tools, query).filter(({ tool }) => !named.includes(tool));
  if (matches.length + named.length === 0) return `Nothing matches. The tools are: ${names_of(tools)}`;
  const near = matches.filter(({ score }) => score >= NEAR_BEST * (matches[0]?.score ?? 0)).slice(0, MAX_DESCRIBED);
  const others = matches.slice(near.length, near.length + MAX_NAMED).map(({ tool }) => tool);
  const texts = [...named, ...near.map(({ tool }) => tool)].map(in_full);
  if (others.length > 0) texts.push(`Search by name for the input of these other matches: ${names_of(others)}`);
  return texts.join("\n\n");
}

const names_of = (tools: readonly Tool[]) => tools.map(({ name }) => name).join(", ");

function in_full({ name, description, inputSchema }: Tool): string {
  return `${name}: ${description}\nInput: ${JSON.stringify(inputSchema)}`;
}

/** Best first. A word counts for more the fewer tools have it, and of two equal tools the one with the shorter name wins. */
function rank(tools: readonly Tool[], query: string): { tool: Tool; score: number }[] {
  const entries = tools.map((tool) => {
    const texts = [tool.name, tool.description ?? "", Object.keys(tool.inputSchema.properties ?? {}).join(" ")];
    return { tool, fields: texts.map(terms_of), score: 0 };
  });
  for (const term of terms_of(query)) {
    const weights = entries.map(({ fields }) => WEIGHTS[fields.findIndex((field) => field.has(term))] ?? 0);
    const rarity = Math.log(1 + entries.length / Math.max(weights.filter(Boolean).length, 1));
    for (const [index, entry] of entries.entries()) entry.score += rarity * (weights[index] ?? 0);
  }
  return entries
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score || a.tool.name.length - b.tool.name.length);
}

/** Chinese and Japanese have no spaces, so each of their characters counts as a word. */
function split_words(text: string): string[] {
  const spaced = text.normalize("NFKC").replace(/(\p{Ll})(\p{Lu})/gu, "$1 $2");
  const apart = spaced.replace(/[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu, " $& ");
  return apart.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? [];
}

/** Without their English endings, so that "creates issues" finds `create_issue`. */
function terms_of(text: string): Set<string> {
  return new Set(split_words(text).map((word) => word.replace(/(?<=...)(ies|ing|ed|[sey]){1,5}$/, "")));
}
