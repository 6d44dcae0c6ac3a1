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

/** What every tool call is given. */
export interface ToolContext {
  /** Aborts on a stop, a timeout or disposal. */
  readonly signal: AbortSignal;
  /** The environment as it stood when the step began. */
  readonly env: Env;
  /** Shows output while the call runs, as a `tool_output` event. The model sees only the result. */
  report(chunk: OutputChunk): void;
}

export interface Tool<Input = unknown, Context = ToolContext> {
  description: string;
  /** Must describe an object. Left out, the tool takes no arguments. */
  input?: Schema;
  /** Changes nothing: runs beside other such calls, and storage is not synced before it. */
  read_only?: boolean;
  /** Whether somebody must approve the call first. A function is given the validated input. */
  approval?: boolean | { decide(input: Input): Awaitable<boolean> }["decide"];
  timeout_ms?: number;
  /** Returns JSON, text or a `ContentResult`. A throw reaches the model as a tool error. */
  execute(input: Input, context: Context): unknown;
}
