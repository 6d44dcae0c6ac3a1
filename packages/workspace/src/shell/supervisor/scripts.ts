import type { Env } from "../../protocol/tool.ts";

/** Makes any text one word of shell script. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** Prints a marker that `MarkerReader` finds. `nonce` and `text` are script, and expand as in double quotes. */
function marker(nonce: string, text: string): string {
  return `printf '\\036%s%s\\n' "${nonce}" "${text}"`;
}

function marker_on_both(nonce: string, text: string): string {
  return `${marker(nonce, text)}; ${marker(nonce, text)} >&2`;
}

/**
 * A worker runs one command at a time. On `next_word` it starts a fresh shell, which then waits for its command on the same
 * stdin, so that no process is started between a request and its answer. The worker is only ready again once the command
 * has left no job that could write to its streams, so no command ever sees another's output. There are two ways to know.
 *
 * `direct` looks through /proc for new processes that hold the streams or share the worker's process group. It looks
 * again if one has just ended, since that may have forked first. It opens the streams anew, or O_NONBLOCK would carry over.
 *
 * `relayed` costs three more programs a command, and serves where /proc is missing or holds the whole machine. Output
 * passes through pipes of the command's own, whose end is waited for. A session of its own keeps `kill 0` away from
 * them. Where there is no setsid (macOS), sh is bash, which has job control without a terminal.
 */
export function worker_script(nonce: string, shares_processes: boolean): string {
  const report_exit = `code=$?; ${marker_on_both(nonce, "exit $code")}`;
  return `{
has_leftovers() {
  again=1
  while [ -n "$again" ]; do
    again=
    for process in /proc/[0-9]*; do
      case " $cleared " in *" $process "*) continue ;; esac
      for fd in "$process"/fd/*; do [ "$fd" -ef /proc/$$/fd/1 ] || [ "$fd" -ef /proc/$$/fd/2 ] && return 0; done
      state=; read -r state 2>/dev/null <"$process/stat"; set -- \${state##*) }
      case \${1:-Z} in Z | X) again=1 ;; *) [ "$3" = $$ ] && return 0 ;; esac
      cleared="$cleared $process"
    done
  done
  return 1
}
direct() {
  set -- /proc/[0-9]*; cleared=$*
  "$shell" -s 3>&1 >/proc/self/fd/1 2>/proc/self/fd/2; ${report_exit}
  while has_leftovers; do sleep 1; done
}
relayed() {
  { { { [ -n "$detach" ] || set -m; $detach "$shell" -s 4>&-; ${report_exit}
  } 2>&1 >&4 | cat >&2 3>&- 4>&-; } 4>&1 | cat 3>&-; } 3>&1
}
shell=$(command -v bash || command -v sh); detach=$(command -v setsid); serve=relayed
${!shares_processes} && [ -p /proc/$$/fd/1 ] && [ -w /proc/$$/fd/1 ] && serve=direct && trap : HUP INT QUIT TERM
while ${marker_on_both(nonce, "ready")}; read -r word && [ "$word" = ${next_word(nonce)} ]; do $serve; done
cat >/dev/null; exit; }
`;
}

/**
 * Input that a command leaves unread reaches the worker, and must not pass for this. The worker drains such input until the
 * host hangs up: a write to a worker that had gone could break a connection on which output is still on its way.
 */
export function next_word(nonce: string): string {
  return `next-${nonce}`;
}

export interface CommandScript {
  cmd: string;
  cwd: string;
  env: Env;
  /** Otherwise the command reads end-of-file at once. */
  keeps_input: boolean;
  tag: string;
  /** A folder to put first on `PATH`. */
  bin?: string | undefined;
}

const EXPORTABLE = /^(?!(?:E?UID|PPID|SHELLOPTS|BASHOPTS|BASH_VERSINFO)$)[A-Za-z_]\w*$/;

/**
 * One line, which the shell parses whole before it runs any of it. The tag marks the command's process tree. It is
 * kept in the limit on file locks, which Linux no longer enforces, shows in /proc, and hands down through setsid,
 * double forks and cleared environments alike. Bash calls that limit -x, and dash -w.
 */
export function command_script(nonce: string, { cmd, cwd, env, keeps_input, tag, bin }: CommandScript): string {
  const assignments = (exportable: boolean) =>
    Object.entries(env)
      .filter(([name]) => EXPORTABLE.test(name) === exportable)
      .map(([name, value]) => quote(`${name}=${value}`))
      .join(" ");
  // A shell cannot itself set a name such as UID or app.port.
  const odd = assignments(false);
  const steps = [
    `{ ulimit -S -x ${tag} || ulimit -S -w ${tag}; } 2>/dev/null`,
    `${marker(nonce, "start $$")} >&3`,
    keeps_input ? "exec 3>&-" : "exec 3>&- </dev/null",
    `cd ${quote(cwd)} || exit`,
    odd && 'set -- "$(command -v env)"',
    `export ${assignments(true)}`,
    bin && `PATH=${quote(bin)}:$PATH`,
    odd ? `exec "$1" -- ${odd} "$0" -c -- ${quote(cmd)}` : `eval ${quote(` ${cmd}`)}`,
    "exit",
  ];
  return read_in_bulk(`${steps.filter(Boolean).join("; ")}\n`);
}

/**
 * Bash reads a script from a pipe with a system call for each byte, but `read -N` takes a known length at once. Any
 * other shell goes on to the script's own line. Only plain ASCII has the same length in every locale.
 */
function read_in_bulk(script: string): string {
  if (/[^\t\n -~]/.test(script)) return script;
  const line = `unset _line; ${script}`;
  return `[ "$BASH" ]&&read -rN${line.length} _line 2>&-&&eval "$_line"\n${line}`;
}

/**
 * `signal_tree SIGNAL TAG GROUP` signals a command's tree, and prints "alive" if any of it was. Where no tag shows, the
 * tree is the process group, and `track` remembers the groups that still have members.
 */
export const CONTROL_SCRIPT = `
signal_tree() {
  found=; file=
  if [ -e /proc/self/limits ]; then
    for file in $(grep -ls "^Max file locks  *$2 " /proc/[0-9]*/limits); do
      folder=\${file%/limits}; state=; read -r state 2>/dev/null <"$folder/stat"
      case \${state##*) } in Z*) ;; *) kill -s "$1" "\${folder#/proc/}" 2>/dev/null && found=1 ;; esac
    done
  fi
  if [ -z "$file" ] && [ -n "$3" ] && kill -"$1" -"$3" 2>/dev/null; then found=1; fi
  [ -z "$found" ] || echo alive
}
groups=
track() {
  [ -e /proc/self/limits ] && return
  set -- $groups $1; groups=
  for group; do kill -0 -"$group" 2>/dev/null && groups="$groups $group"; done
}
`;

/** Has the control shell end every command as it exits. It must not die of writing to a host that is gone. */
export function sweep_script(tag_prefix: string): string {
  const kill_all = `for round in 1 2 3 4 5 6 7 8; do [ -n "$(signal_tree KILL '${tag_prefix}[0-9]*')" ] || break; done`;
  return `sweep() { ${kill_all}; for group in $groups; do kill -KILL -"$group"; done; }; trap sweep EXIT; trap exit PIPE HUP TERM`;
}

export function request_script(nonce: string, script: string): string {
  return `{ ${script}\n} </dev/null 2>&1; ${marker(nonce, "done")}\n`;
}
