import type { Awaitable, Schema } from "./schema.ts";

export type Env = Readonly<Record<string, string>>;

export interface TextPart {
  type: "text";
  text: string;
}

export interface ImagePart {
  type: "image";
  /** Base64. */
  data: string;
  media_type: string;
}

/** A tool result that holds images. Any other result is text or JSON. */
export interface ContentResult {
  type: "content";
  parts: (TextPart | ImagePart)[];
}

export interface OutputChunk {
  stream: "stdout" | "stderr";
  text: string;
}

/** A command's streams as bytes. */
export interface Stdio {
  /** Read as fast as the command takes it. Needs a sandbox with the `input` capability. */
  readonly input?: AsyncIterable<Uint8Array> | undefined;
  /** Hears all that the command prints, however long. The bytes are only valid during the call. */
  readonly on_bytes?: ((stream: OutputChunk["stream"], bytes: Uint8Array) => void) | undefined;
}

/** What every tool call is given. */
export interface ToolContext {
  /** Aborts on a stop, a timeout or disposal. */
  readonly signal: AbortSignal;
  /** The environment as it stood when the step began. */
  readonly env: Env;
  /** Shows output while the call runs, as a `tool_output` event. The model sees only the result. */
  report(chunk: OutputChunk): void;
  /** From a direct caller that has bytes for a command, or wants its bytes in place of `report`'s text. */
  readonly stdio?: Stdio | undefined;
}

/** How front ends show a tool's calls. They know no tool by name. */
export interface ToolDisplay {
  /** Chooses the icon. Left out, it is `read` for a `read_only` tool and `other` for any other. */
  kind?: "read" | "edit" | "search" | "execute" | "fetch" | "other";
  /** What a call is about, in one line. `{key}` stands for that field of the input, as in "Deploy to {stage}". */
  title?: string;
  /**
   * What fields of the input hold, so that they are shown as that: a file's `path`, a `line` in it, its whole new
   * `content`, `edits` to it (a list of `{ old_text, new_text, replace_all? }`), a shell `command`, or the
   * `workdir` in which that runs.
   */
  fields?: Record<string, "path" | "line" | "content" | "edits" | "command" | "workdir">;
}

/** The call whose output `for_model` is given. */
export interface FinishedCall<Input = unknown, Output = unknown> {
  readonly call_id: string;
  readonly input: Input;
  /**
   * The very value that `execute` returned, for what JSON cannot carry. No hook or mask has changed it, so show none of
   * its text. In an isolate it is the output.
   */
  readonly original: Output;
}

export interface Tool<Input = unknown, Context = ToolContext, Output = unknown> {
  /** Tells the model what the tool does. */
  description: string;
  /** Must describe an object. Left out, the tool takes no arguments. */
  input?: Schema;
  /** Changes nothing: runs beside other such calls, and storage is not synced before it. */
  read_only?: boolean;
  /** Whether somebody must approve the call first. A function is given the validated input. */
  approval?: boolean | { decide(input: Input): Awaitable<boolean> }["decide"];
  /**
   * Says what a call would reach beyond the sandbox, if anything. Such a call needs an approval that no hook can waive,
   * and that `--yes` does not give. With a `metadata.user` it is refused.
   */
  widens?(input: Input): string | undefined;
  /** After this long, `signal` aborts and the call fails with `TOOL_TIMEOUT`. */
  timeout_ms?: number;
  /** The files and folders that a call touches. Hooks see them as `call.paths`. */
  paths?(input: Input): Awaitable<readonly string[]>;
  /** How every front end shows a call. */
  display?: ToolDisplay;
  /** The model is not offered it, and cannot call it. Everybody else can. */
  hidden?: boolean;
  /**
   * Leaves the tool out of requests. The model gets `find_tools({ query })` and `use_tool({ name, input })` instead,
   * and those two names are then reserved. `find_tools` searches names, descriptions and the names of arguments, gives
   * up to five tools with their schemas, and outlines the deferred tools in at most 1,200 bytes of its description. A
   * search keeps the prompt cache, and a tool can be called without one. Only `wrap_model` and the provider see
   * `use_tool`. The host validates the input and answers bad input with the schema, but the provider's strict mode does
   * not apply. A provider's own tool is always sent.
   */
  deferred?: boolean;
  /** A call that a restart cut off runs again, with the same `call_id` and the answers that it had been given. */
  repeatable?: boolean;
  /**
   * Its results are instructions that go on applying, so they stay in the request when old steps are cleared. A
   * compaction still summarises them.
   */
  pinned?: boolean;
  /**
   * The tool handles secrets' masks in its input itself. Without this, a call that changes something fails if its input
   * holds one.
   */
  restores_masks?: boolean;
  /**
   * Returns JSON, text or a `ContentResult`. A throw reaches the model as a tool error: a `DowncityError` keeps its
   * code, and any other becomes `TOOL_FAILED`.
   */
  execute(input: Input, context: Context): Awaitable<Output>;
  /**
   * Returns what the model reads in place of the output, or nothing to leave it. Callers, events and the history keep
   * the output, and `read_result` pages this text. It runs last, on the output as JSON with secrets masked, and its
   * text is masked again. If a hook added fields to the output or wrapped it, those fields follow this text. If a hook
   * returned another shape or never ran the tool, the model reads the hook's output. A throw withholds the result.
   */
  for_model?(output: Output, call: FinishedCall<Input, Output>): Awaitable<string | ContentResult | undefined>;
}
