import { type Bash, type Command, defineCommand, type ExecResult } from "just-bash/browser";
import type { Output } from "./commands.ts";

type Transform = Parameters<Bash["registerTransformPlugin"]>[0];
type Script = Parameters<Transform["transform"]>[0]["ast"];
type Statement = Script["statements"][number];
type Node = { type?: string; [key: string]: unknown };

interface Job {
  done: Promise<void>;
  stop: AbortController;
  result?: ExecResult | undefined;
}

/** Stands in for `$!`, which a command cannot set. */
const LAST_JOB = "__last_job";
const FIRST_PID = 100;

/**
 * just-bash runs `job &` in the foreground. This rewrites each such statement into a command that starts it in another
 * interpreter, with a copy of the variables and functions. A job's output appears when it is waited for, or at the end.
 */
export class Jobs {
  readonly #make_bash: (options: { cwd: string; env: Record<string, string> }) => Bash;
  readonly #statements: Statement[] = [];
  readonly #functions = new Set<Statement>();
  readonly #jobs = new Map<string, Job>();

  constructor(make_bash: (options: { cwd: string; env: Record<string, string> }) => Bash) {
    this.#make_bash = make_bash;
  }

  get running(): boolean {
    return this.#jobs.values().some((job) => !job.result);
  }

  /** The output of the jobs that have ended and were not waited for. */
  take_output(jobs: Iterable<Job> = this.#jobs.values()): Output {
    const output = { stdout: "", stderr: "" };
    for (const { result } of jobs) {
      if (!result) continue;
      output.stdout += result.stdout;
      output.stderr += result.stderr;
      Object.assign(result, { stdout: "", stderr: "" });
    }
    return output;
  }

  transform(parse: (source: string) => Script): Transform {
    const rewrite = (value: unknown): unknown => {
      if (typeof value !== "object" || value === null) return value;
      const node = value as Node;
      for (const key of Object.keys(node)) node[key] = rewrite(node[key]);
      if (node.type === "ParameterExpansion" && node.parameter === "!") node.parameter = LAST_JOB;
      const name = node.type === "SimpleCommand" && (node.name as { parts: Node[] } | null)?.parts;
      if (name && name.length === 1 && name[0]?.value === "wait") name[0].value = "__wait";
      if (node.type !== "Statement") return node;
      const statement = node as unknown as Statement;
      if (statement.pipelines[0]?.commands[0]?.type === "FunctionDef") this.#functions.add(statement);
      if (!statement.background) return node;
      const index = this.#statements.push({ ...statement, background: false }) - 1;
      return parse(`__start_job ${index} "$(declare -a; declare -A)"`).statements[0];
    };
    return { name: "jobs", transform: ({ ast }) => ({ ast: rewrite(ast) as Script }) };
  }

  commands(): Command[] {
    const start = defineCommand("__start_job", async ([index, arrays], { cwd, env }) => {
      const bash = this.#make_bash({ cwd, env: Object.fromEntries(env) });
      let pending = [...this.#functions, this.#statements[Number(index)] as Statement];
      bash.registerTransformPlugin({
        name: "job",
        // Only the first script that this interpreter parses is the job.
        transform({ ast }) {
          const statements = [...ast.statements, ...pending];
          pending = [];
          return { ast: { ...ast, statements } };
        },
      });
      const stop = new AbortController();
      const done = bash.exec(`${arrays}\n:`, { rawScript: true, signal: stop.signal }).then(
        (result) =>
          void Object.assign(job, { result: stop.signal.aborted ? { ...result, stderr: "", exitCode: 143 } : result }),
        (error) => void Object.assign(job, { result: { stdout: "", stderr: `bash: ${error}\n`, exitCode: 1 } }),
      );
      const job: Job = { done, stop };
      const pid = String(FIRST_PID + this.#jobs.size);
      this.#jobs.set(pid, job);
      env.set(LAST_JOB, pid);
      return { stdout: "", stderr: "", exitCode: 0 };
    });

    const wait = defineCommand("__wait", async (args) => {
      const pids = args.filter((arg) => !arg.startsWith("-"));
      const jobs = pids.length > 0 ? pids.flatMap((pid) => this.#jobs.get(pid) ?? []) : [...this.#jobs.values()];
      await Promise.all(jobs.map((job) => job.done));
      const last = pids.at(-1);
      return { ...this.take_output(jobs), exitCode: last ? (this.#jobs.get(last)?.result?.exitCode ?? 127) : 0 };
    });

    const kill = defineCommand("kill", async (args) => {
      const jobs = args.filter((arg) => !arg.startsWith("-")).map((pid) => this.#jobs.get(pid));
      if (jobs.length === 0 || jobs.some((job) => !job || job.result)) {
        return {
          stdout: "",
          stderr: "kill: no such process: only this command's own jobs can be killed\n",
          exitCode: 1,
        };
      }
      if (args[0] !== "-0") for (const job of jobs) job?.stop.abort();
      return { stdout: "", stderr: "", exitCode: 0 };
    });

    return [start, wait, kill];
  }
}
