import type { ToolInfo } from "@downcity/agent/client";
import { createContext, use, useEffect, useState } from "react";
import type { ToolDisplay } from "./describe.ts";

/** The tools of the Agent whose calls are drawn inside it. */
export const ToolsContext = createContext<readonly ToolInfo[] | undefined>(undefined);

/** Undefined for a tool that is gone, and until the tools are listed. Such a call is drawn plainly. */
export function useDisplay(name: string): ToolDisplay | undefined {
  const tool = use(ToolsContext)?.find((each) => each.name === name);
  return tool && { kind: tool.read_only ? "read" : "other", ...tool.display };
}

/** Lists the tools, and again whenever `revision` changes, since a plugin can add some at any time. */
export function useTools<Tool extends ToolInfo>(list: () => Promise<Tool[]>, revision: string): Tool[] {
  const [tools, set_tools] = useState<Tool[]>([]);
  useEffect(() => {
    // A new list draws every call in the conversation again, so an equal one is dropped.
    const keep = (now: Tool[]) => set_tools((old) => (JSON.stringify(old) === JSON.stringify(now) ? old : now));
    list().then(keep, console.warn);
  }, [list, revision]);
  return tools;
}
