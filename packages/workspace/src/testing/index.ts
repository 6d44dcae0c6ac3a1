export { type SandboxConformanceOptions, sandbox_conformance } from "./sandbox.ts";
export { type StorageConformanceOptions, storage_conformance } from "./storage.ts";
