import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { LocalStorage } from "@downcity/workspace";

/** The text as the user's editor leaves it. The file is in private storage, where no command reads or changes it. */
export async function edit_outside(text: string): Promise<string> {
  const folder = await mkdtemp(join(await new LocalStorage().scope(["cache"]).local_folder([]), "message-"));
  try {
    const path = join(folder, "message.md");
    await writeFile(path, text);
    const editor = process.env.VISUAL || process.env.EDITOR || "vi";
    const [code] = await once(spawn("sh", ["-c", `${editor} "$1"`, "sh", path], { stdio: "inherit" }), "exit");
    return code === 0 ? (await readFile(path, "utf8")).trimEnd() : text;
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
