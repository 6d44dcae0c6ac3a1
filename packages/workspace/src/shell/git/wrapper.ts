import { CONFIG_SCRIPT } from "./config-script.ts";

/**
 * The `git` that commands run. Git skips a file that it cannot write and carries on, often with exit code 0, and the next
 * commit then records the file that was left behind. So this script first lists the files that a command may write, and
 * refuses the command if the sandbox keeps one of them from it. It is no part of the confinement: the mounts are.
 *
 * It is first on `PATH`. It also takes the place of `/usr/bin/git` in the local sandbox on Linux, and in images that lay git
 * out as Debian does.
 *
 * It needs POSIX `sh`, `cat` and `grep`, and `$downcity_folder`, which holds the files that `GitSetup` writes.
 */
export const WRAPPER_SCRIPT = `${CONFIG_SCRIPT}
find_git() {
  IFS=:; real=
  for entry in $PATH; do
    [ -f "$entry/git" ] && [ -x "$entry/git" ] && [ "$entry" != "$folder/bin" ] && real=$entry/git && break
  done
  unset IFS
  # Where this script is mounted over the system's git, that git has another path.
  if [ -z "$real" ] || [ "$real" -ef "$folder/bin/git" ]; then
    for real in "$folder/system/git" /usr/lib/git-core/git ""; do [ -s "$real" ] && break; done
  fi
  [ -n "$real" ] || { echo "git: not found" >&2; exit 127; }
}

# Adds a word to the variable that $1 names, quoted for eval.
add() {
  rest=$2 word=
  while :; do case $rest in *\\'*) word=$word\${rest%%\\'*}"'\\\\''" rest=\${rest#*\\'} ;; *) break ;; esac; done
  eval "$1=\\"\\$$1 '\\$word\\$rest'\\""
}
g() { eval "\\"\\$real\\" $globals -c core.quotePath=false -c diff.relative=false -c log.showSignature=false \\"\\$@\\"" 2>/dev/null; }
has() { for flag; do case $flags in *" $flag "*) return 0 ;; esac; done; return 1; }
commit_of() { case $1 in -) set -- '@{-1}' ;; *...*) g merge-base "\${1%...*}" "\${1#*...}"; return ;; esac; g rev-parse -q --verify "$1^{commit}"; }

# Sets command, globals, flags, words (the other arguments), paths (those after --) and source.
parse() {
  command= flags=' ' words= paths= source= excludes=
  while [ $# -gt 0 ] && [ -z "$command" ]; do
    case $1 in
      -C | -c | --git-dir | --work-tree | --namespace | --config-env) add globals "$1"; add globals "$2"; [ $# -gt 1 ] && shift ;;
      -p | --paginate) ;;
      -*) add globals "$1" ;;
      *) command=$1 ;;
    esac
    shift
  done
  case $command in
    checkout | switch) valued=bBcC ;; restore) valued=s ;; commit) valued=mFCct ;; stash) valued=m ;; clean) valued=e ;;
    merge | cherry-pick | revert) valued=mFsX ;; rebase | pull) valued=sXx ;; apply | am) valued=pC ;;
    add | stage | reset | rm | mv | bisect | read-tree | checkout-index) valued=_ ;;
    config) valued=ft ;; branch) valued=u ;; push) valued=o ;; remote | submodule | worktree | sparse-checkout) valued=_ ;;
    '' | status | diff | log | show | rev-parse | ls-files | cat-file | grep | lfs) return 1 ;;
    *)
      alias=$(g config "alias.$command") && [ "\${alias#!}" = "$alias" ] && [ $((depth += 1)) -lt 10 ] || return 1
      set -f; parse $alias "$@"; return ;;
  esac
  while [ $# -gt 0 ]; do
    name= value=
    case $1 in
      --) shift; for path; do add paths "$path"; done; break ;;
      --*=*) name=\${1%%=*} value=\${1#*=} ;;
      --source | --onto | --orphan | --create | --force-create | --message | --file | --strategy | --strategy-option | --exec | \\
        --mainline | --author | --date | --exclude | --fixup | --squash | --trailer | --depth | --directory | --pathspec-from-file | \\
        --type | --default | --jobs)
        name=$1
        case $command$1 in merge--squash | pull--squash) ;; *) value=$2; [ $# -gt 1 ] && shift ;; esac ;;
      --*) name=$1 ;;
      -?*)
        letters=\${1#-}
        while [ -n "$letters" ]; do
          value=\${letters#?}; name=-\${letters%"$value"}; letters=$value; flags="$flags$name "
          case $valued in *"\${name#-}"*) [ -n "$value" ] || { value=$2; [ $# -gt 1 ] && shift; }; break ;; esac
        done ;;
      *) add words "$1" ;;
    esac
    flags="$flags$name "
    case $command$name in
      restore-s | restore--source | rebase--onto) source=$value ;;
      clean-e | clean--exclude) add excludes "--exclude=$value" ;;
      pull--rebase) source=\${value:-true} ;;
    esac
    shift
  done
}

# These print paths from the top of the work tree. on_paths limits a git command to the paths that were named.
on_paths() { eval "g \\"\\$@\\" -- \${paths:-:/}"; }
changed() { on_paths diff --name-only --no-renames --ignore-submodules "$@"; }
touched() { g log --format= --name-only --no-renames --ignore-submodules -m "$@" --; }
untracked() { eval "on_paths ls-files --full-name --others $excludes \\"\\$@\\""; }
unstaged() {
  changed
  while read -r blob file; do
    [ "$blob" = - ] && [ "\${file#"$top"/}" != "$file" ] && [ -n "$(g ls-files -- ":(top,literal)\${file#"$top"/}")" ] &&
      on_paths ls-files -v --full-name | grep -qFx "H \${file#"$top"/}" && printf '%s\\n' "\${file#"$top"/}"
  done <"$folder/hidden"
}
uncommitted() { unstaged; changed --cached; }
# The files that a move to commit $1 rewrites. A filter that cannot produce one, as LFS without the object, is marked with "!".
move_to() {
  changed "\${2:-$head}" "$1"
  g config --get-regexp '^filter\\..*\\.(smudge|process)$' | grep -qv '^filter\\.downcity-hidden\\.' || return 0
  changed --diff-filter=d "\${2:-$head}" "$1" | g -C "$top" check-attr --stdin filter | grep -v ': unspecified$' |
    while IFS= read -r line; do
      g cat-file --filters "$1:\${line%: filter: *}" >/dev/null </dev/null || printf '!\\t%s\\n' "\${line%: filter: *}"
    done
}
# Git carries a change over to where its file has been moved since commit $1.
followed() {
  g diff --name-status --find-renames --diff-filter=R "$1" "$head" -- | while IFS=$tab read -r _ from to; do
    is_fixed "$top/$from" || printf '%s\\n' "$to"
  done
}
merging() {
  for name; do
    other=$(commit_of "$name") || continue
    g merge-base --is-ancestor "$other" "$head" && continue
    if g merge-base --is-ancestor "$head" "$other"; then
      move_to "$other"
      has --no-ff || [ "$(g config merge.ff)" = false ] || [ $# -gt 1 ] || continue
    elif result=$(g merge-tree --write-tree --name-only --no-messages "$head" "$other"); [ -n "$result" ]; then
      move_to "\${result%%"$newline"*}"
      case $result in *"$newline"*) printf '%s\\n' "\${result#*"$newline"}" ;; esac
    else
      move_to "$other"
    fi
    # A merge that fails resets every changed file, and then restores it.
    uncommitted
  done
  if has --autostash || [ "$(g config --bool merge.autostash)" = true ]; then uncommitted; fi
}
rebasing() {
  branch=$(commit_of "\${2:-HEAD}") && upstream=$(commit_of "$1") && onto=$(commit_of "\${source:-$1}") || return
  uncommitted; move_to "$branch"; move_to "$onto"; touched --no-merges "$upstream..$branch"
}
state() { cat "$(g rev-parse --path-format=absolute --git-path "$1")" 2>/dev/null; }
patched() {
  for patch; do
    [ -f "$patch" ] || continue
    [ $command = am ] && from=$top || from=.
    g -C "$from" apply --numstat <"$patch" | while IFS=$tab read -r _ _ file; do printf '%s\\n' "$file"; done
    grep '^rename from ' "$patch" 2>/dev/null | while read -r _ _ file; do printf '%s\\n' "$file"; done
  done
}

# Every file that the command may write or remove.
written() {
  eval "set -- $words"
  case $command in
    checkout | switch)
      target=$(commit_of "\${1:-HEAD}") || [ -n "$paths" ] ||
        target=$(g for-each-ref --count=1 --format='%(objectname)' "refs/remotes/*/$1")
      [ $command = switch ] && has --orphan && target=$nothing
      if [ $command = checkout ] && { [ -n "$paths" ] || [ $# -gt 1 ] || [ -z "$target" ]; }; then
        [ $# -gt 0 ] && [ -n "$target" ] && shift || target=
        for path; do add paths "$path"; done
        unstaged; [ -z "$target" ] || { changed --cached "$target"; move_to "$target"; }
      elif [ -n "$target" ]; then
        move_to "$target"
        if has -f --force --discard-changes -m --merge --conflict --pathspec-from-file -p --patch; then uncommitted; fi
      fi ;;
    restore)
      paths=$words$paths
      if has -S --staged; then has -W --worktree || return; source=\${source:-HEAD}; fi
      unstaged; [ -z "$source" ] || { changed --cached "$source"; move_to "$source"; } ;;
    reset) has --hard --merge --keep && target=$(commit_of "\${1:-HEAD}") && move_to "$target" && { has --keep || uncommitted; } ;;
    merge)
      if has --abort; then changed --cached
      elif ! has --continue --quit; then eval "merging \${words:-@{upstream\\}}"; fi ;;
    pull)
      g fetch --quiet "$@" </dev/null || return
      fetched=$(state FETCH_HEAD | grep -v not-for-merge | while read -r id _; do echo "$id"; done)
      how=\${source:-$(g config "branch.$(g symbolic-ref --short HEAD).rebase" || g config pull.rebase)} source=
      if has -r || { ! has --no-rebase && [ "\${how:-false}" != false ]; }; then rebasing $fetched; else merging $fetched; fi ;;
    rebase)
      start=$(state rebase-merge/orig-head || state rebase-apply/orig-head)
      if has --abort; then uncommitted; move_to "$start"
      elif has --continue --skip; then uncommitted; touched --no-merges "$(state rebase-merge/onto || state rebase-apply/onto)..$start"
      elif has --root; then uncommitted; move_to "\${source:-$head}"; touched "\${1:-HEAD}"
      elif ! has --quit --edit-todo --show-current-patch; then rebasing "\${1:-@{upstream\\}}" "$2"; fi ;;
    cherry-pick | revert)
      if has --abort --skip; then changed --cached; fi
      if has --abort; then start=$(state sequencer/head) && move_to "$start"; return; fi
      has --continue --skip && set -- $(state sequencer/todo | while read -r _ id _; do echo "$id"; done)
      [ "$1" = - ] && set -- '@{-1}'
      [ $# = 0 ] || for id in $(g rev-list --no-walk "$@" --); do
        touched -1 "$id"; followed "$id"
        if [ $command = revert ]; then move_to "$id^" "$id"; else move_to "$id" "$id^"; fi
      done ;;
    stash)
      case \${1:-push} in
        push | save)
          [ "$1" = push ] && shift && for path; do add paths "$path"; done
          if has -S --staged; then changed --cached; else uncommitted; fi
          if has -a --all; then untracked; elif has -u --include-untracked; then untracked --exclude-standard; fi ;;
        apply | pop | branch)
          action=$1; [ $action = branch ] && shift
          case \${2:-0} in *[!0-9]*) stash=$2 ;; *) stash="stash@{\${2:-0}}" ;; esac
          [ $action = branch ] && move_to "$stash^"
          move_to "$stash" "$stash^"; changed "$stash^" "$stash^2"; followed "$stash^"; changed "$nothing" "$stash^3" ;;
      esac ;;
    clean)
      paths=$words$paths
      if has -n --dry-run; then :
      elif has -x; then untracked
      elif has -X; then untracked --ignored --exclude-standard
      else untracked --exclude-standard; fi ;;
    rm) paths=$words$paths; has --cached -n --dry-run || on_paths ls-files --full-name ;;
    mv)
      eval "set -- $words$paths"; paths=
      while [ $# -gt 1 ]; do add paths "$1"; shift; done
      has -n --dry-run || on_paths ls-files --full-name ;;
    apply | am)
      if has --abort --skip; then changed --cached; has --abort && move_to ORIG_HEAD
      elif ! has --cached --check --stat --numstat --summary; then patched "$@" "$input"; fi ;;
    bisect)
      case $1 in log | terms | view | visualize | help) return ;; esac
      ids=$(for name in HEAD "$(state BISECT_START)" "$@"; do commit_of "$name"; done; g for-each-ref --format='%(objectname)' refs/bisect)
      touched $ids --not $(g merge-base --octopus $ids) ;;
    read-tree) has -u && { uncommitted; for name; do move_to "$name"; done; } ;;
    checkout-index) has --prefix --temp || { paths=$words$paths; unstaged; } ;;
  esac
}

# Every file whose content the command reads from the work tree and records.
recorded() {
  case $command$words in
    add* | stage*) paths=$words$paths; [ -n "$paths" ] || has -A --all -u --update && unstaged ;;
    commit*) paths=$words$paths; [ -n "$paths" ] || has -a --all && unstaged ;;
    "stash 'create'"*) unstaged ;;
  esac
}

is_known() { grep -qFx "$(g hash-object -- "$1") $1" "$folder/hidden"; }

obstacles() {
  (written) | while IFS= read -r file; do
    case $file in
      "!$tab"*) printf '  %s (its filter, such as LFS, fails here)\\n' "\${file#*"$tab"}" ;;
      *) is_fixed "$top/\${file#\\"}" && printf '  %s (%s)\\n' "$file" "$reason" ;;
    esac
  done
  (recorded) | while IFS= read -r file; do
    is_fixed "$top/\${file#\\"}" && [ "$reason" = hidden ] && ! is_known "$top/$file" && printf '  %s (hidden)\\n' "$file"
  done
}

check() {
  tab='\t' newline='
' globals= depth=0 plan=
  parse "$@" && ! has -h --help || return 0
  plan_config || return
  case $command in config | branch | push | remote | submodule | worktree | sparse-checkout) return ;; esac
  top=$(g rev-parse --show-toplevel) || return 0
  case $command$words in apply | am | "apply '-'") has --abort --skip --continue --quit || cat >"$input" ;; esac
  # A hard reset rewrites every file whose times differ from those in the index.
  case $command in add | stage | commit) ;; *) g update-index -q --unmerged --refresh >/dev/null ;; esac
  nothing=$(g hash-object -t tree /dev/null)
  head=$(commit_of HEAD) || head=$nothing
  found=$(obstacles </dev/null | { count=0 seen=; while IFS= read -r line; do
    case $seen in *"$line"*) ;; *) seen=$seen$line; [ $((count += 1)) -le 10 ] && printf '%s\\n' "$line" || break ;; esac
  done; })
  [ -z "$found" ] && return
  printf '%s\\n' "downcity: git $command was not run, and nothing has changed. It needs files that the sandbox keeps from commands:" \\
    "$found" "If the command takes paths, leave these out, as in: -- . ':!<file>'. Otherwise ask the user to run it." >&2
  rm -f "$input"; return 1
}

# The check runs in a subshell, so that its variables never replace those that the command has exported.
downcity_input=\${TMPDIR:-/tmp}/git-patch.$$
downcity_git=$(folder=$downcity_folder input=$downcity_input; . "$folder/rules"; find_git; check "$@" >&2 && echo "$plan:$real") || exit
if [ -f "$downcity_input" ]; then exec <"$downcity_input"; rm -f "$downcity_input"; fi
case $downcity_git in
  done:*) exit 0 ;;
  quiet:*) run_quietly "\${downcity_git#*:}" "$@" ;;
  untracked:*) set -- -c branch.autoSetupMerge=false "$@" ;;
esac
exec "\${downcity_git#*:}" "$@"
`;
