import { VmSandbox, type VmSandboxOptions } from "./shell/sandbox.ts";

export { VmSandbox, type VmSandboxOptions };

/** What a config's `sandbox` entry calls. */
export default function vm_sandbox(options?: VmSandboxOptions): VmSandbox {
  return new VmSandbox(options);
}
