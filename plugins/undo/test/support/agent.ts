import { join } from "node:path";
import { Agent } from "@downcity/agent";
import { scripted_model } from "@downcity/agent/testing";
import { LocalStorage, Shell, Workspace } from "@downcity/workspace";
import undo from "../../src/index.ts";
import { follow_prompt, GIT_ENV } from "./script.ts";

/** An Agent with undo on `<folder>/project`. `sandbox` is `local`, `vm` or `docker <image>`. */
export async function open_agent(folder, sandbox, project = "project") {
  const [name, image] = sandbox.split(" ");
  const { default: make } = await import(`@downcity/sandbox-${name}`);
  const workspace = new Workspace({
    id: "w",
    path: join(folder, project),
    storage: new LocalStorage({ root: join(folder, "storage") }),
    shell: new Shell({ sandbox: make(image ? { image } : {}) }),
    env: GIT_ENV,
  });
  return { workspace, agent: new Agent({ id: "a", model: scripted_model(follow_prompt), plugins: [undo] }) };
}
