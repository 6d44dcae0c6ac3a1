import * as protocol from "@downcity/workspace/protocol";
import { map_workspace } from "../../../../examples/edge/map-workspace.ts";

/** What runs in the bare isolate: the protocol, and the example's tools. */
export async function use_protocol() {
  const { tools } = await map_workspace("bare", new Map()).open({});
  await tools.write.execute({ file_path: "/project/a/../b.txt", content: "kept" });
  const refusal = await tools.read.execute({ file_path: "../b.txt" }).catch((error) => error);
  return {
    host_globals: ["process", "require", "Buffer", "setTimeout", "TextEncoder"].filter((name) => name in globalThis),
    read: await tools.read.execute({ file_path: "b.txt" }),
    refused: protocol.is_downcity_error(refusal, "PATH_OUTSIDE_WORKSPACE"),
    key: protocol.log_key(["agents"], ["log"]),
  };
}
