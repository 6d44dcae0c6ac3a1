export { type SandboxConformanceOptions, sandbox_conformance } from "./sandbox.ts";
