// Random things that an agent or a user does to a project.
import * as fc from "fast-check";
import { write } from "./script.ts";

const NAMES = ["a", "b", "d", "d/a", "d/e", "d/e/f", ".env", "x.log", "-rf", "two words", "it's", "新\n行", "*"];
const quote = (text) => `'${text.replaceAll("'", "'\\''")}'`;

const name = fc.constantFrom(...NAMES);
const path = fc.oneof(
  { weight: 12, arbitrary: name.map((each) => quote(`./${each}`)) },
  { weight: 1, arbitrary: fc.constant(`"$(printf 'not-utf8-\\377')"`) },
);
const word = fc.stringMatching(/^[a-z]{3}$/);
const script = (make, ...parts) => fc.tuple(...parts).map((values) => make(...values));

/** No file gets a second line, so two edits of one file always conflict. */
export const on_files = fc.oneof(
  script((p, text) => `printf ${text} > ${p}`, path, word),
  script((p, text) => `printf ${text} >> ${p}`, path, word),
  script((p, text) => `printf '\\000\\377\\001${text}' > ${p}`, path, word),
  script((p) => `rm -rf ${p}`, path),
  script((p) => `rm -rf ${p}; mkdir -p ${p}`, path),
  script((from, to) => `mv ${from} ${to}`, path, path),
  script((from, to) => `cp -RP ${from} ${to}`, path, path),
  script((mode, p) => `chmod ${mode} ${p}`, fc.constantFrom(700, 750, 755), path),
  script((to, p) => `rm -rf ${p}; ln -s ${to} ${p}`, fc.constantFrom("a", "d", "nowhere"), path),
);

const on_git = fc.constantFrom(
  "git reset --hard",
  "git clean -fdx",
  "git checkout -f side",
  "git branch -D side",
  "git stash -u",
  "git stash clear",
  "git add -A; git commit -m work",
  "git commit --amend -m amended",
  "git reflog expire --expire=now --all; git gc --prune=now",
  "rm -rf .git",
  "rm -rf .git/refs .git/objects .git/packed-refs",
  "git init nest && cd nest && date > n && git add n && git commit -m n",
  "rm -rf nest",
);

export const turn = fc.array(
  fc.oneof(
    { weight: 4, arbitrary: fc.array(on_files, { minLength: 1, maxLength: 3 }).map((all) => all.join("; ")) },
    { weight: 3, arbitrary: on_git },
    { weight: 1, arbitrary: script(write, name, word) },
    {
      weight: 1,
      arbitrary: script(
        (file_path, new_text) => ["edit", { file_path, edits: [{ old_text: "old", new_text }] }],
        name,
        word,
      ),
    },
  ),
  { minLength: 1, maxLength: 5 },
);

export const FILES = `mkdir -p d/e; for f in a d/a d/e/f .env x.log ./-rf; do printf old > $f; done; ln -s a b
  printf '.env\\n*.log\\n' > .gitignore`;
export const REPOSITORY = `${FILES}; git init -qb main; git add .; git commit -qm one
  git checkout -qb side; printf side > a; git commit -qam unpushed; git checkout -q main; git pack-refs --all
  printf stashed > a; git stash -q; printf staged > d/a; git add d/a; printf old-uncommitted > a; printf u > "it's"`;
