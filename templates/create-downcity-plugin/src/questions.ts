import { cancel, isCancel, select, text } from "@clack/prompts";
import { folder_fault, TEMPLATES, type Template } from "./generate.ts";

/** Asks for whatever the command line left out. */
export async function ask(folder?: string, template?: Template): Promise<{ folder: string; template: Template }> {
  folder ||= answer(
    await text({
      message: "Which folder?",
      placeholder: "my-plugin",
      defaultValue: "my-plugin",
      validate: (typed) => folder_fault(typed || "my-plugin"),
    }),
  );
  const options = Object.entries(TEMPLATES).map(([value, hint]) => ({ value: value as Template, hint }));
  template ??= answer<Template>(await select({ message: "Which template?", options }));
  return { folder, template };
}

function answer<Value extends string>(value: Value | symbol): Value {
  if (!isCancel(value)) return value as Value;
  cancel("Nothing was written.");
  process.exit(130);
}
