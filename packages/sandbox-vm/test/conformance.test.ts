// @module-tag slow
import { sandbox_conformance } from "@downcity/workspace/testing";
import { test } from "vitest";

await sandbox_conformance(test, { module: new URL("../src/index.ts", import.meta.url) });
