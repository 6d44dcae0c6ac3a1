import type { Guard } from "../files/guard.ts";
import type { JsonSchema } from "../protocol/schema.ts";
import type { Tool } from "../protocol/tool.ts";
import type { WorkspaceToolContext } from "../protocol/workspace.ts";

type FileTool<Input = unknown> = Tool<Input, WorkspaceToolContext>;
type Run<Input> = (guard: Guard, input: Input, context: WorkspaceToolContext) => Promise<unknown>;

const text = (description: string) => ({ type: "string", description });
const flag = (description: string) => ({ type: "boolean", description });
const count = (minimum: number, description: string) => ({ type: "integer", minimum, description });

function object(properties: Record<string, JsonSchema>, ...required: string[]): JsonSchema {
  return { type: "object", properties, required, additionalProperties: false };
}

const file_path = { ...text("Relative to the project's root, or absolute and inside it."), minLength: 1 };
const GLOB = "`*.ts` matches at any depth; a glob with a slash, such as `src/**/*.{ts,tsx}`, matches from `path`.";

type Definition = Omit<Tool<{ file_path?: string; path?: string }>, "execute">;

const paths: Definition["paths"] = (input) => [input.file_path ?? input.path ?? "."];

const READ: Definition = {
  paths,
  display: { kind: "read", title: "{file_path}", fields: { file_path: "path", offset: "line" } },
  description:
    "Read a text file, or view a PNG, JPEG, GIF or WebP image. Each line comes after its number and a tab, which are not part of the file. A long file comes in pages, and a note at the end says how to go on.",
  read_only: true,
  input: object(
    {
      file_path,
      offset: count(0, "The first line to show, counting from 1."),
      limit: count(1, "The most lines to show. Default 2000."),
      column: count(1, "The byte of the first line to start at, for a line too long for one page."),
    },
    "file_path",
  ),
};

const WRITE: Definition = {
  paths,
  display: { kind: "edit", title: "{file_path}", fields: { file_path: "path", content: "content" } },
  description:
    "Create a file, with any missing folders, or replace all of one that you have read. To change part of a file, use edit.",
  restores_masks: true,
  input: object({ file_path, content: text("The whole file.") }, "file_path", "content"),
};

const EDIT: Definition = {
  paths,
  display: { kind: "edit", title: "{file_path}", fields: { file_path: "path", edits: "edits" } },
  description:
    "Replace exact text in a file. The edits apply in order, each to the result of the one before; if one fails, the file is left as it was. Line endings are matched and kept for you.",
  restores_masks: true,
  input: object(
    {
      file_path,
      edits: {
        type: "array",
        minItems: 1,
        items: object(
          {
            old_text: text("Copied from the file with its indentation, without line numbers. It must occur only once."),
            new_text: text("What takes its place. Empty deletes it."),
            replace_all: flag("Replace every occurrence."),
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
  description:
    "Search the content of files. Returns `path:line:text` in path order. Skips binary files and what .gitignore lists, unless `path` names it.",
  read_only: true,
  input: object(
    {
      query: { ...text("A regular expression in ripgrep's syntax, matched within one line."), minLength: 1 },
      path: text("A folder or file to search. Default: the whole project."),
      glob: text(`Only files that match, or with a leading ! those that do not. ${GLOB}`),
      literal: flag("Take the query as plain text."),
      ignore_case: flag("Match upper and lower case alike."),
      context: { ...count(0, "Lines to show before and after each match."), maximum: 100 },
      files_only: flag("List the files that match instead of the lines."),
      limit: count(1, "The most matches to show. Default 100."),
      offset: count(0, "Matches to skip, for the next page."),
    },
    "query",
  ),
};

const FIND: Definition = {
  paths,
  display: { kind: "search", title: "{pattern}" },
  description:
    "List the files whose paths match a glob, in order. Skips what .gitignore lists, unless `path` names it.",
  read_only: true,
  input: object(
    {
      pattern: { ...text(GLOB), minLength: 1 },
      path: text("The folder to look in. Default: the whole project."),
      limit: count(1, "The most files to show. Default 200."),
      offset: count(0, "Files to skip, for the next page."),
    },
    "pattern",
  ),
};

/** The schemas are plain JSON Schema and each tool's code loads on its first call, so offering them costs nothing. */
export function file_tools(guard: Guard): Record<string, FileTool> {
  function tool<Input>(definition: Omit<Tool, "execute">, load: () => Promise<Run<Input>>): FileTool<Input> {
    let run: Run<Input> | undefined;
    return {
      ...definition,
      async execute(input, context) {
        run ??= await load();
        return run(guard, input, context);
      },
    };
  }
  return {
    read: tool(READ, async () => (await import("./read.ts")).read),
    write: tool(WRITE, async () => (await import("./write.ts")).write),
    edit: tool(EDIT, async () => (await import("./edit.ts")).edit),
    grep: tool(GREP, async () => (await import("./grep.ts")).grep),
    find: tool(FIND, async () => (await import("./find.ts")).find),
  };
}
