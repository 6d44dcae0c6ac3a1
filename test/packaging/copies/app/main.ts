import assert from "node:assert/strict";
import { DowncityError } from "@downcity/agent";
import { test_host } from "@downcity/agent/testing";
import { z } from "zod";
import scale, * as theirs from "../author/plugin.ts";

assert.notEqual(theirs.DowncityError, DowncityError);
assert.notDeepEqual(theirs.z.core.version, z.core.version);

await using host = await test_host({ plugins: [scale({ factor: 3 })] });
assert.equal(await host.call("scale_apply", { value: 2 }), 6);
await assert.rejects(host.call("scale_apply", { value: "2" }), { code: "INVALID_TOOL_INPUT" });
await assert.rejects(host.call("scale_apply", { value: -1 }), { code: "NEGATIVE" });
const tools = await host.agent.list_tools({ workspace: host.workspace });
assert.match(JSON.stringify(tools.at(-1)?.input_schema), /What to scale/);

// @ts-expect-error The options keep their type across copies.
await assert.rejects(test_host({ plugins: [scale({ factor: "3" })] }), { code: "INVALID_PLUGIN_OPTIONS" });
console.log("It works.");
