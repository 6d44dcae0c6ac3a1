import { mkdir, mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { LocalStorage, Shell, Workspace } from "@downcity/workspace";
import { message_of, type Sandbox } from "@downcity/workspace/protocol";
import { note, style } from "../terminal/output.ts";
import { plain } from "../terminal/text.ts";

/** The best first: real programs without a container, real programs, and then what works anywhere. */
export const SANDBOXES = ["local", "docker", "vm"] as const;

export interface Probe {
  ok: boolean;
  detail: string;
}

/** Tries one of the CLI's own sandboxes. A copy in the project is not trusted yet, so it is never imported here. */
export async function probe_shipped(name: string, image?: string): Promise<Probe> {
  const specifier = `@downcity/sandbox-${name}`;
  try {
    import.meta.resolve(specifier);
  } catch {
    return { ok: false, detail: `${specifier} is not installed with the CLI.` };
  }
  return probe(async () => (await import(specifier)).default(name === "docker" ? { image } : {}));
}

/** Runs a real command in a scratch project, and checks that the file it writes arrives. */
export async function probe(make: () => Promise<Sandbox>): Promise<Probe> {
  const scratch = await mkdtemp(join(tmpdir(), "downcity-probe-"));
  try {
    const path = join(scratch, "project");
    await mkdir(path);
    const on_progress = (message: string) => note(style("dim", plain(message)));
    const shell = new Shell({ sandbox: await make(), on_progress });
    const storage = new LocalStorage({ root: join(scratch, "storage") });
    const started = performance.now();
    const open = await new Workspace({ id: "probe", path, shell, storage }).open({ scope: storage.scope(["probe"]) });
    const result = await open.shell?.exec({ cmd: "echo works > probe.txt" }).finally(() => open.close());
    if (result?.exit_code !== 0) return { ok: false, detail: `A command failed: ${result?.stderr.trim()}` };
    const written = await readFile(join(path, "probe.txt"), "utf8").catch(() => "");
    if (written.trim() !== "works") return { ok: false, detail: "A command ran, but what it wrote did not arrive." };
    return { ok: true, detail: `ran a command in ${Math.round(performance.now() - started)} ms` };
  } catch (error) {
    return { ok: false, detail: message_of(error) };
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
