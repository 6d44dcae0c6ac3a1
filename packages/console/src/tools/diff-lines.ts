export interface DiffLine {
  kind: "added" | "removed" | "same" | "note";
  text: string;
  old_number?: number;
  new_number?: number;
}

/** The lines of one file's unified diff. Inside a hunk, a line that starts with `---` is a removed line. */
export function diff_lines(diff: string): DiffLine[] {
  const lines: DiffLine[] = [];
  let [old_number, new_number] = [Number.NaN, Number.NaN];
  for (const line of diff.split(/\r?\n/)) {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    const text = line.slice(1);
    if (hunk) {
      if (lines.length > 0) lines.push({ kind: "note", text: "⋯" });
      [old_number, new_number] = [Number(hunk[1]), Number(hunk[2])];
    } else if (Number.isNaN(old_number) || line === "") continue;
    else if (line[0] === "+") lines.push({ kind: "added", text, new_number: new_number++ });
    else if (line[0] === "-") lines.push({ kind: "removed", text, old_number: old_number++ });
    else if (line[0] === " ") lines.push({ kind: "same", text, old_number: old_number++, new_number: new_number++ });
    else lines.push({ kind: "note", text: line.replace(/^\\ /, "") });
  }
  return lines;
}

/** A replacement that has not been made yet, so it has no line numbers. */
export function proposed_lines(old_text: string, new_text: string): DiffLine[] {
  const side = (kind: DiffLine["kind"], all: string) => (all ? all.split(/\r?\n/).map((text) => ({ kind, text })) : []);
  return [...side("removed", old_text), ...side("added", new_text)];
}

const MAX_HEADER_LENGTH = 2000;

/** The files of a diff in git's format. `notes` are the lines of a file's header that say more than its name. */
export function file_diffs(diff: string): { name: string; notes: string[]; lines: DiffLine[] }[] {
  return diff.split(/^(?=diff --git )/m).map((part) => {
    const [first = "", ...header] = (part.split(/^@@ /m, 1)[0] ?? "").trimEnd().split(/\r?\n/);
    const names = first.slice("diff --git ".length, MAX_HEADER_LENGTH);
    const [, quote = "", same] = /^("?)a\/(.*) \1b\/\2$/.exec(names) ?? [];
    const notes = header
      .filter((line) => !/^(---|\+\+\+|index) /.test(line))
      .map((line) => line.replace(" file mode 100644", " file"));
    return { name: same === undefined ? names : quote + same, notes, lines: diff_lines(part) };
  });
}
