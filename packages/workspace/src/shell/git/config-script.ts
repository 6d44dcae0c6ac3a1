/**
 * The wrapper's part for commands that write the repository's config, which is read-only. Git would do half of the job and
 * often report success. It uses the wrapper's `g`, `has` and parsed arguments.
 */
export const CONFIG_SCRIPT = `
# Sets plan: "untracked" to run it with no upstream recorded, "quiet" if the write would change nothing, "done" if there is
# nothing to do, or "refused", with advice.
plan_config() {
  eval "set -- $words"
  plan=refused advice= folder_of=--git-common-dir file=config
  case $command in
    config)
      has --global --system -f --file --blob -l --list --get --get-all --get-regexp --get-urlmatch --get-color --get-colorbool && plan=
      case $1 in get | list) plan= ;; edit) ;; *) [ $# -gt 1 ] || has --unset --unset-all --remove-section -e --edit || plan= ;; esac
      advice="For one command, use: git -c <name>=<value>. " ;;
    checkout | switch | branch)
      if has -t --track -u --set-upstream-to --unset-upstream --edit-description; then
        advice="A branch works without an upstream, if pull and push name the remote and the branch. "
      elif [ $command != branch ]; then plan=untracked
      elif has -d -D --delete; then plan=quiet
      elif has -m -M --move -c -C --copy; then
        [ $# -gt 1 ] || set -- "$(g symbolic-ref --short HEAD)"
        g config --local --name-only --list | grep -qF "branch.$1." || plan=quiet
      elif [ $# -gt 0 ]; then plan=untracked
      else plan=; fi ;;
    push) has -u --set-upstream && advice="Leave out -u. " || plan= ;;
    remote) case $1 in add | rename | remove | rm | set-url | set-branches) ;; *) plan= ;; esac ;;
    sparse-checkout) case $1 in init | set | disable) ;; *) plan= ;; esac ;;
    submodule)
      case $1 in
        add | deinit | sync | set-url | absorbgitdirs) ;;
        init | update)
          action=$1; shift; has --recursive && set -- --recursive "$@"
          [ $action = init ] && behind='^-' || behind='^[^ ]'
          if ! listed=$(g submodule status "$@"); then plan=
          elif ! has --remote -f --force && ! printf %s "$listed" | grep -q "$behind"; then plan=done; fi ;;
        *) plan= ;;
      esac ;;
    worktree) case $1 in remove | move) folder_of=--git-dir file=gitdir ;; *) plan= ;; esac ;;
    *) plan= ;;
  esac
  [ -n "$plan" ] || return 0
  [ $file = gitdir ] && set -- -C "$2" || set --
  is_fixed "$(g "$@" rev-parse --path-format=absolute $folder_of)/$file" || plan=
  [ "$plan" != refused ] && return
  printf '%s\\n' "downcity: git $command was not run, and nothing has changed. It would change git's config, which the sandbox" \\
    "keeps read-only because it can name programs that run outside. \${advice}If it is needed, ask the user to run it." >&2
  return 1
}

# Runs git, for which a config that it cannot write is an error even when it has nothing to change there.
run_quietly() {
  { downcity_errors=$(LC_ALL=C "$@" 2>&1 >&3); downcity_code=$?; } 3>&1
  case $downcity_errors in *" is renamed, but "* | *" is copied, but "*) downcity_code=0 ;; esac
  printf '%s\\n' "$downcity_errors" | grep -v -e 'could not write config file' -e 'config-file failed' -e '^$' >&2
  exit $downcity_code
}
`;
