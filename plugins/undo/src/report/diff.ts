import { structuredPatch } from "diff";
import { MIB } from "../options.ts";
import type { Project } from "../project.ts";
import { type Change, has_copy, is_same, type Version } from "../tree/entry.ts";
import { git_folder_of } from "../tree/git.ts";
import { ignored_in } from "../tree/ignored.ts";
import { name_of, to_text } from "../tree/paths.ts";
import { fenced, lines_for, quoted } from "./names.ts";
import { without_parents } from "./outcome.ts";

const MAX_LENGTH = 200_000;
const MAX_CHANGED_LINES = 2000;
/** Files that people keep secrets in. Templates of them are there to be read. */
const SECRET_FILE =
  /^(?!.*(example|sample|template))(\.env([._-].*|rc)?|.*\.(env|pem|key|p12|tfvars)|\.dev\.vars.*|\.(npm|net|pypi)rc|id_[a-z\d]+|\.?(git-)?credentials(\.\w+)?)$/is;

/** A unified diff of what a turn changed. It names secret and ignored files, and never shows what they hold. */
export function describe_changes(project: Project, changes: readonly Change[]): string {
  const { own, patch_for } = patches_of(project, changes);
  const [patches, unshown]: [string[], string[]] = [[], []];
  let length = 0;
  for (const path of without_parents(own.keys()).sort()) {
    if (git_folder_of(path) || length > MAX_LENGTH) {
      unshown.push(path);
      continue;
    }
    const patch = patch_for(path);
    patches.push(patch);
    length += patch.length;
  }
  const between = changes.filter(({ doubt }) => doubt === "between").map(({ path }) => path);
  const list = (heading: string, paths: string[]) =>
    paths.length > 0 ? `${heading}:\n${fenced(lines_for(new Set(paths)).join("\n"))}` : [];
  return [
    patches.length > 0 ? fenced(patches.join("\n"), "diff") : [],
    list(patches.length > 0 ? "Also changed" : "Changed", unshown),
    list("Changed between the turn's calls, by you or by a background job", between),
  ]
    .flat()
    .join("\n\n");
}

/** The turn's own changes by path, and the function that makes the diff of one of them. */
export function patches_of(project: Project, changes: readonly Change[]) {
  const is_ignored = ignored_in(project.place, project.options.ignore);
  const is_private = (path: string) =>
    SECRET_FILE.test(name_of(path)) || project.place.hidden.has(path) || is_ignored(path);
  // A secret file may have been renamed.
  const secrets = new Set(changes.flatMap(({ path, before }) => (is_private(path) && before?.content) || []));
  const own = net_changes(changes.filter(({ doubt }) => doubt !== "between"));
  const patch_for = (path: string) => {
    const change = own.get(path) as Change;
    return patch_of(project, change, is_private(path) || secrets.has(change.after?.content ?? ""));
  };
  return { own, patch_for };
}

function net_changes(changes: readonly Change[]): Map<string, Change> {
  const net = new Map<string, Change>();
  for (const change of changes) net.set(change.path, { ...change, before: (net.get(change.path) ?? change).before });
  return new Map(net.entries().filter(([, { before, after }]) => !is_same(before, after)));
}

function patch_of(project: Project, { path, before, after }: Change, is_private: boolean): string {
  const [a, b] = ["a", "b"].map((side) => quoted(`${side}/${to_text(path)}`));
  const lines = [`diff --git ${a} ${b}`];
  if (!before || !after) lines.push(`${after ? "new" : "deleted"} file mode ${mode_of(after ?? before)}`);
  else if (mode_of(before) !== mode_of(after)) lines.push(`old mode ${mode_of(before)}`, `new mode ${mode_of(after)}`);
  const ending = (...last: string[]) => [...lines, ...last].join("\n");
  // `git apply` refuses a line of this form. With any other, it would make a new file empty.
  const left_out = (which: string) => ending(`Files ${which} differ`);
  if (!has_copy(before) || !has_copy(after)) return left_out("that are past undo's limits");
  if ((before?.content ?? "") === (after?.content ?? "")) return ending();
  if (is_private) return left_out("that are ignored or may hold secrets");
  const [old_text, new_text] = [text_of(project, before), text_of(project, after)];
  if (old_text === undefined || new_text === undefined) return left_out("that are binary or large");
  const patch = structuredPatch("", "", old_text, new_text, "", "", { context: 3, maxEditLength: MAX_CHANGED_LINES });
  if (!patch) return left_out(`with over ${MAX_CHANGED_LINES} changed lines`);
  const range = (start: number, count: number) => `${count === 0 ? start - 1 : start},${count}`;
  const hunks = patch.hunks.map(({ oldStart, oldLines, newStart, newLines, lines }) =>
    [`@@ -${range(oldStart, oldLines)} +${range(newStart, newLines)} @@`, ...lines].join("\n"),
  );
  return ending(`--- ${before ? a : "/dev/null"}`, `+++ ${after ? b : "/dev/null"}`, ...hunks);
}

function mode_of(version: Version): string {
  const type = { file: 0o100000, link: 0o120000, folder: 0o40000 }[version?.kind ?? "file"];
  return (type | (version?.mode ?? 0)).toString(8);
}

function text_of({ contents }: Project, version: Version): string | undefined {
  if (version?.kind !== "file") return to_text(version?.content ?? "");
  const bytes = version.size > MIB ? undefined : contents.read(version.content ?? "");
  return !bytes || bytes.includes(0) ? undefined : bytes.toString();
}
