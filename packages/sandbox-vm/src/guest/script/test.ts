// The common part of node:test: tests, suites, subtests, hooks, skip and todo. They run one at a time.
import { inspect } from "node-inspect-extracted";
import { console, process } from "./process.ts";

type Body = (context?: object, done?: (error?: unknown) => void) => unknown;
type Hook = "before" | "after" | "beforeEach" | "afterEach";
type Flags = { skip?: unknown; todo?: unknown };

const totals = { tests: 0, pass: 0, fail: 0, skipped: 0, todo: 0 };

/** A file, a suite or a test: something that has hooks and children. */
class Scope {
  readonly parent: Scope | undefined;
  readonly depth: number;
  readonly hooks: Record<Hook, Body[]> = { before: [], after: [], beforeEach: [], afterEach: [] };
  failed = false;
  queue: Promise<void>;

  constructor(parent: Scope | undefined, ready: Promise<void>) {
    this.parent = parent;
    this.depth = parent ? parent.depth + 1 : -1;
    this.queue = ready;
  }

  add(run: () => Promise<void>): Promise<void> {
    this.queue = this.queue.then(() => this.attempt("before hook", () => this.run_once("before"))).then(run);
    return this.queue;
  }

  async run_once(hook: "before" | "after"): Promise<void> {
    for (const body of this.hooks[hook].splice(0)) await call(body, {});
  }

  inherited(hook: "beforeEach" | "afterEach"): Body[] {
    const outer = this.parent?.inherited(hook) ?? [];
    return hook === "beforeEach" ? [...outer, ...this.hooks[hook]] : [...this.hooks[hook], ...outer];
  }

  async finish(): Promise<void> {
    for (let seen: unknown; seen !== this.queue; await seen) seen = this.queue;
    await this.attempt("after hook", () => this.run_once("after"));
  }

  /** Runs something that is no test, and counts it only if it fails. */
  async attempt(name: string, run: () => unknown): Promise<void> {
    try {
      await run();
    } catch (error) {
      this.report(name, "fail", error);
    }
  }

  report(name: string, outcome: "pass" | "fail" | "skipped" | "todo", ...errors: unknown[]): void {
    totals.tests++;
    totals[outcome]++;
    this.say(`${{ pass: "✔", fail: "✖", skipped: "﹣", todo: "⚠" }[outcome]} ${name}`);
    for (const error of errors) this.say(describe_error(error).replace(/^/gm, "  "));
    if (outcome !== "fail") return;
    process.exitCode = 1;
    for (let scope: Scope | undefined = this; scope; scope = scope.parent) scope.failed = true;
  }

  say(text: string): void {
    console.log("%s", text.replace(/^/gm, "  ".repeat(this.depth + 1)));
  }
}

/** An error without the stack frames of the sandbox's own code. */
export function describe_error(error: unknown): string {
  const text = error instanceof Error && error.stack ? error.stack : inspect(error);
  return text.replace(
    /\n\s+at .*<(sandbox|isolated-vm[^>]*)>.*|\n\s+at .*\/dist\/child\/.*|\n\s+at .*\/src\/child\/.*/g,
    "",
  );
}

function call(body: Body, context: object): unknown {
  if (body.length < 2) return body(context);
  return new Promise((resolve, reject) => body(context, (error) => (error ? reject(error) : resolve(undefined))));
}

function parse(args: unknown[]) {
  const body = args.find((arg) => typeof arg === "function") as Body | undefined;
  const flags: Flags = Object.assign({}, ...args.filter((arg) => typeof arg === "object"));
  return { body, flags, name: typeof args[0] === "string" ? args[0] : body?.name || "<anonymous>" };
}

function add_test(parent: Scope, args: unknown[]): Promise<void> {
  const { name, body, flags } = parse(args);
  return parent.add(async () => {
    if (flags.skip) return parent.report(name, "skipped");
    const scope = new Scope(parent, Promise.resolve());
    const context = {
      name,
      test: (...inner: unknown[]) => add_test(scope, inner),
      skip: () => Object.assign(flags, { skip: true }),
      todo: () => Object.assign(flags, { todo: true }),
      diagnostic: (text: string) => scope.say(`ℹ ${text}`),
      ...hook_adders(() => scope),
    };
    const errors: unknown[] = [];
    const run = async (bodies: Body[]) => {
      for (const each of bodies) await call(each, context);
    };
    await run([...parent.inherited("beforeEach"), ...(body ? [body] : [])]).catch((error) => errors.push(error));
    await scope.finish();
    await run(parent.inherited("afterEach")).catch((error) => errors.push(error));
    if (flags.todo) parent.report(name, "todo");
    else if (errors.length > 0 || scope.failed) parent.report(name, "fail", ...errors);
    else parent.report(name, flags.skip ? "skipped" : "pass");
  });
}

function add_suite(parent: Scope, args: unknown[]): Promise<void> {
  const { name, body, flags } = parse(args);
  if (flags.skip || flags.todo) return parent.add(async () => parent.report(name, flags.skip ? "skipped" : "todo"));
  const turn = Promise.withResolvers<void>();
  const scope = new Scope(parent, turn.promise);
  current = scope;
  // A suite's body runs at once, and its tests when its turn comes.
  const declared = scope.attempt(name, () => body?.({ name }));
  current = parent;
  return parent.add(async () => {
    parent.say(`▶ ${name}`);
    await declared;
    turn.resolve();
    await scope.finish();
  });
}

function hook_adders(scope: () => Scope): Record<string, (body: Body) => void> {
  const names = ["before", "after", "beforeEach", "afterEach"] as const;
  return Object.fromEntries(names.map((hook) => [hook, (body: Body) => void scope().hooks[hook].push(body)]));
}

function with_variants(add: typeof add_test) {
  const variant =
    (flags: Flags) =>
    (...args: unknown[]) =>
      add(current, [...args, flags]);
  return Object.assign(variant({}), {
    skip: variant({ skip: true }),
    todo: variant({ todo: true }),
    only: variant({}),
  });
}

let file = new Scope(undefined, Promise.resolve());
let current = file;

const it = with_variants(add_test);
const describe = with_variants(add_suite);
export const test = Object.assign(
  it,
  { test: it, it, describe, suite: describe },
  hook_adders(() => current),
);

/** Waits for the tests declared so far, and starts afresh for another file. */
export async function finish_tests(): Promise<void> {
  await file.finish();
  file = new Scope(undefined, Promise.resolve());
  current = file;
}

/** A file that fails to load, or that declares no test, counts as one test. */
export async function run_test_file(name: string, load: () => Promise<void>): Promise<void> {
  const before = totals.tests;
  await file.attempt(name, load);
  await finish_tests();
  if (totals.tests === before) file.report(name, process.exitCode && totals.fail === 0 ? "fail" : "pass");
}

export function print_totals(): void {
  if (totals.tests > 0) for (const [name, count] of Object.entries(totals)) console.log(`ℹ ${name} ${count}`);
}
