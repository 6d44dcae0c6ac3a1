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
  timeout_ms?: number;
  /** The files and folders that a call touches. Hooks see them as `call.paths`. */
  paths?(input: Input): Awaitable<readonly string[]>;
  display?: ToolDisplay;
  /** The model is not offered it, and cannot call it. Everybody else can. */
  hidden?: boolean;
  /** It is left out of requests, and the model finds it by search. For many tools, of which a job needs few. */
  deferred?: boolean;
  /** A call that a restart cut off runs again, with the same `call_id` and the answers that it had been given. */
  repeatable?: boolean;
  /** Its results are instructions that go on applying, so they stay in the request when old steps are cleared. */
  pinned?: boolean;
  /**
   * The tool handles secrets' masks in its input itself. Without this, a call that changes something fails if its input
   * holds one.
   */
  restores_masks?: boolean;
  /** Returns JSON, text or a `ContentResult`. A throw reaches the model as a tool error. */
  execute(input: Input, context: Context): Awaitable<Output>;
  /**
   * What the model reads in place of the output, which callers, events and the history keep. `output` is JSON, as hooks
   * and secrets' masks left it. Fields that a hook put beside it follow this text, and an output of another shape that
   * a hook put in its place goes to the model as it is, as does the output if this returns nothing. A throw
   * withholds the result.
   */
  for_model?(output: Output, call: FinishedCall<Input, Output>): Awaitable<string | ContentResult | undefined>;
}
