import { diffArrays } from "diff";
import { MIB } from "../options.ts";
import type { Contents } from "../store/contents.ts";
import { type Entry, has_copy, holds_same, type Version } from "../tree/entry.ts";

const MAX_BYTES = 4 * MIB;
/** Comparing takes time that grows with the square of this. */
const MAX_CHANGED_LINES = 4000;

/** Lines `from` up to `to` of the base become `lines`. */
interface Edit {
  from: number;
  to: number;
  lines: string[];
}

/** A file with what both `ours` and `theirs` changed in `base`. Undefined if the two conflict. */
export function merge(contents: Contents, base: Version, ours: Version, theirs: Version): Version {
  if (!is_file(base) || !is_file(ours) || !is_file(theirs)) return undefined;
  const mode = theirs.mode === base.mode ? ours.mode : theirs.mode;
  if (holds_same(ours, base) || holds_same(ours, theirs)) return { ...theirs, mode };
  if (holds_same(theirs, base)) return { ...ours, mode };
  const [base_lines, our_lines, their_lines] = [base, ours, theirs].map((file) => lines_of(contents, file));
  const merged = base_lines && our_lines && their_lines && merge_lines(base_lines, our_lines, their_lines);
  if (!merged) return undefined;
  const bytes = Buffer.from(merged.join(""), "latin1");
  return { ...theirs, mode, size: bytes.length, content: contents.write(bytes), by_agent: true };
}

const is_file = (version: Version): version is Entry => version?.kind === "file" && has_copy(version);

/** With one character for each byte, so that any encoding and any line ending stays as it is. */
function lines_of(contents: Contents, { content = "", size }: Entry): string[] | undefined {
  const bytes = size > MAX_BYTES ? undefined : contents.read(content);
  return !bytes || bytes.includes(0) ? undefined : (bytes.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? []);
}

/** As in git, edits conflict if they overlap or touch, unless they are the same. */
function merge_lines(base: string[], ours: string[], theirs: string[]): string[] | undefined {
  const [our_edits, their_edits] = [edits_between(base, ours), edits_between(base, theirs)];
  if (!our_edits || !their_edits) return undefined;
  const pieces: string[][] = [];
  let last: Edit | undefined;
  for (const edit of [...our_edits, ...their_edits].sort((a, b) => a.from - b.from)) {
    if (JSON.stringify(edit) === JSON.stringify(last)) continue;
    if (last && edit.from <= last.to) return undefined;
    pieces.push(base.slice(last?.to ?? 0, edit.from), edit.lines);
    last = edit;
  }
  return [...pieces, base.slice(last?.to ?? 0)].flat();
}

function edits_between(base: string[], changed: string[]): Edit[] | undefined {
  const parts = diffArrays(base, changed, { maxEditLength: MAX_CHANGED_LINES });
  const edits: Edit[] = [];
  let at = 0;
  for (const { added, removed, value } of parts ?? []) {
    const from = at;
    if (!added) at += value.length;
    if (!added && !removed) continue;
    const open = edits.at(-1)?.to === from ? edits.pop() : undefined;
    edits.push({ from: open?.from ?? from, to: at, lines: [...(open?.lines ?? []), ...(added ? value : [])] });
  }
  return parts && edits;
}
