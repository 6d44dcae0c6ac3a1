import { existsSync, realpathSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { folders_from, holds_home, is_within, LocalStorage } from "@downcity/workspace";
import { unless_failed } from "@downcity/workspace/checks";
import { DowncityError } from "@downcity/workspace/protocol";

const SYSTEM =
  /^(\/private)?\/((bin|boot|dev|etc|lib\d*|proc|run|sbin|sys|System|Library)(\/|$)|(home|media|mnt|opt|tmp|usr|var|var\/tmp|Users|Volumes)$)/;

const real = (path: string) => unless_failed(() => realpathSync(path)) ?? path;

/**
 * The folder of a project that has no config: the nearest git repository, or else `cwd` itself. A repository at the home
 * folder does not count. Outside a repository, it throws `NO_PROJECT` for the home folder and those above it, hidden
 * folders in it such as `~/.ssh`, `DOWNCITY_HOME`, and folders of the system such as `/etc` and `/tmp` itself.
 */
export function find_project(cwd: string): string {
  const start = realpathSync(cwd);
  const storage = new LocalStorage().local_root;
  for (const folder of folders_from(start)) {
    // A repository of dotfiles is not part of every project under it.
    if (holds_home(folder) || folder === storage) break;
    if (existsSync(join(folder, ".git"))) return folder;
  }
  const danger = danger_of(start, storage);
  if (!danger) return start;
  const fault = `There is no config or git repository here, and ${start} ${danger}`;
  throw new DowncityError("NO_PROJECT", `${fault}. Go to a project's folder, or make one: mkdir demo && cd demo`);
}

function danger_of(folder: string, storage: string): string | undefined {
  if (holds_home(folder)) return "is or holds your home folder, so an agent that works here could read your keys";
  if (is_within(storage, folder)) return "is Downcity's private storage";
  const home = real(homedir());
  const top = folders_from(folder).find((each) => dirname(each) === home);
  if (top && is_hidden(top)) return `is in ${top}, where programs keep their settings and keys`;
  return SYSTEM.test(folder) || folder === real(tmpdir()) ? "is a folder of the system" : undefined;
}

const is_hidden = (path: string) => basename(path).startsWith(".");
