import { hash } from "node:crypto";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { unless_failed } from "../../checks/unless-failed.ts";
import { folders_from, is_within, peek } from "../../files/paths.ts";
import { read_file } from "../../files/text.ts";
import { repository_at } from "../../policy/repository.ts";
import { tracked } from "../../policy/tracked.ts";

const MAX_BYTES = 256 << 20;

/**
 * Git's clean filter for a hidden file, which looks blank to commands. It gives git the file's true content if the
 * repository holds that already, and else what the index holds, so that git sees no change. `$1` is the path.
 */
export const CLEAN_SCRIPT = `
top=$(pwd -P)
while read -r blob file; do
  [ "$file" = "$top/$1" ] || continue
  git cat-file blob "$blob" 2>/dev/null || git cat-file blob ":0:$1" 2>/dev/null && exit
  echo "downcity: $1 is hidden from commands, so git cannot record it. Leave it out, as in: -- . ':!$1'" >&2
  exit 1
done <"\${0%/*}/hidden"
exec cat
`;

/**
 * Writes the file that commands see in place of a hidden one, and returns a function that keeps it up to date and gives
 * the id of the blob with the true content. The id is given only once the repository's index has held it, since any
 * other would let a command test guesses at the content. The host runs no git to find out, because git runs programs
 * that a repository names.
 */
export function track_hidden(path: string, stand_in: string, reachable: readonly string[]): () => string | undefined {
  let known: string | undefined;
  let shown: string | undefined;
  const update = tracked((watch) => {
    watch(path);
    const content = read_or_nothing(path);
    const ids = blob_ids(content);
    if (!known || !ids.includes(known)) {
      const top = [...folders_from(path)].find((folder) => peek(join(folder, ".git")));
      const git_dir = top && repository_at(top, watch)?.git_dir;
      const index_path = git_dir && reachable.some((it) => is_within(it, git_dir)) && join(git_dir, "index");
      if (index_path) watch(index_path);
      const index = index_path ? read_or_nothing(index_path) : undefined;
      known = ids.find((id) => index?.includes(id, 0, "hex"));
    }
    // Git takes a file of another size or mode for changed, without asking the filter.
    const mode = (peek(path)?.mode ?? 0) & 0o100 ? 0o755 : 0o644;
    if (shown !== `${known} ${mode}`) {
      writeFileSync(stand_in, "\n".repeat(known ? content.length : 0));
      chmodSync(stand_in, mode);
      shown = `${known} ${mode}`;
    }
    return known;
  });
  update();
  return update;
}

/** Under either of git's hashes, with line endings as they are and as git converts them. */
function blob_ids(bytes: Buffer): string[] {
  if (bytes.length === 0) return [];
  const converted = Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1");
  return [bytes, converted].flatMap((content) =>
    ["sha1", "sha256"].map((name) => hash(name, Buffer.concat([Buffer.from(`blob ${content.length}\0`), content]))),
  );
}

function read_or_nothing(path: string): Buffer {
  return unless_failed(() => read_file(path, MAX_BYTES)) ?? Buffer.alloc(0);
}
