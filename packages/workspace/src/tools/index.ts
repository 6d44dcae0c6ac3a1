import type { Guard } from "../files/guard.ts";
import type { WorkspaceFiles } from "../protocol/files.ts";
import type { JsonSchema } from "../protocol/schema.ts";
import type { Tool } from "../protocol/tool.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";
import { type FindTemp, in_temp, temp_for } from "./temp.ts";

type FileTool<Input = unknown> = Tool<Input, WorkspaceToolContext>;
type Run<Input> = (guard: Guard, input: Input, context: WorkspaceToolContext) => Promise<unknown>;

const TEXT = { type: "string" };
const FLAG = { type: "boolean" };
const count = (minimum: number) => ({ type: "integer", minimum });

function object(properties: Record<string, JsonSchema>, ...required: string[]): JsonSchema {
  return { type: "object", properties, required, additionalProperties: false };
}

const file_path = { ...TEXT, minLength: 1 };

/** Every request pays for these descriptions, so they leave out what a name, a result or an error says. */
type Definition<Output = unknown> = Omit<Tool<{ file_path?: string; path?: string }, unknown, Output>, "execute">;

const path_of = (input: { file_path?: string; path?: string }) => input.file_path ?? input.path ?? ".";
const paths: Definition["paths"] = (input) => [path_of(input)];

const READ: Definition = {
  paths,
  display: { kind: "read", title: "{file_path}", fields: { file_path: "path", offset: "line" } },
  description: "Read a project file or image. Lines get a number and a tab. offset and limit count lines.",
  read_only: true,
  input: object(
    {
      file_path,
      offset: count(0),
      limit: count(1),
      column: count(1),
    },
    "file_path",
  ),
};

const WRITE: Definition<{ created?: boolean }> = {
  paths,
  display: { kind: "edit", title: "{file_path}", fields: { file_path: "path", content: "content" } },
  description: "Create a file and its folders, or replace one that you have read.",
  for_model: ({ created }) => (created ? "Created." : "Written."),
  restores_masks: true,
  input: object({ file_path, content: TEXT }, "file_path", "content"),
};

const EDIT: Definition<{ replacements?: number }> = {
  paths,
  display: { kind: "edit", title: "{file_path}", fields: { file_path: "path", edits: "edits" } },
  description: "Replace text in a file. old_text must match exactly and once. Edits apply in order, all or none.",
  for_model: ({ replacements = 1 }) => (replacements === 1 ? "Edited." : `Edited in ${replacements} places.`),
  restores_masks: true,
  input: object(
    {
      file_path,
      edits: {
        type: "array",
        minItems: 1,
        items: object(
          {
            old_text: TEXT,
            new_text: TEXT,
            replace_all: FLAG,
          },
          "old_text",
          "new_text",
        ),
      },
    },
    "file_path",
    "edits",
  ),
};

const GREP: Definition = {
  paths,
  display: { kind: "search", title: "{query}" },
  description: "Search file contents with a one-line ripgrep regex. Skips gitignored files unless path names them.",
  read_only: true,
  input: object(
    {
      query: { ...TEXT, minLength: 1 },
      path: TEXT,
      glob: TEXT,
      literal: FLAG,
      ignore_case: FLAG,
      context: { ...count(0), maximum: 100 },
      files_only: FLAG,
      limit: count(1),
      offset: count(0),
    },
    "query",
  ),
};

const FIND: Definition = {
  paths,
  display: { kind: "search", title: "{pattern}" },
  description: "List files by glob; *.ts matches at any depth. Skips gitignored files unless path names them.",
  read_only: true,
  input: object(
    {
      pattern: { ...TEXT, minLength: 1 },
      path: TEXT,
      limit: count(1),
      offset: count(0),
    },
    "pattern",
  ),
};

type Methods = (keyof WorkspaceFiles)[];
const READING: Methods = ["read_text", "read_bytes"];
const WRITING: Methods = [...READING, "write"];
const SEARCHING: Methods = [...READING, "find", "list"];

/** The schemas are plain JSON Schema and each tool's code loads on its first call, so offering them costs nothing. */
export function file_tools(guard: Guard, find_temp?: FindTemp): Record<string, FileTool> {
  function tool<Input>(
    name: string,
    definition: Omit<Tool, "execute">,
    methods: Methods,
    load: () => Promise<Run<Input>>,
  ): FileTool<Input> {
    let loaded: Run<Input> | undefined;
    return {
      ...definition,
      async execute(input, context) {
        const run = loaded ?? (await load());
        loaded = run;
        const temp = find_temp && (await temp_for(guard, path_of(Object(input)), find_temp));
        if (!temp) return run(guard, input, context);
        return in_temp(guard, temp, { name, methods }, context, (guard, context) => run(guard, input, context));
      },
    };
  }
  return {
    read: tool("read", READ, READING, async () => (await import("./read.ts")).read),
    write: tool("write", WRITE, WRITING, async () => (await import("./write.ts")).write),
    edit: tool("edit", EDIT, WRITING, async () => (await import("./edit.ts")).edit),
    grep: tool("grep", GREP, SEARCHING, async () => (await import("./grep.ts")).grep),
    find: tool("find", FIND, SEARCHING, async () => (await import("./find.ts")).find),
  };
}
