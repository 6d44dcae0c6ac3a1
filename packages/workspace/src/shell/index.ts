export type { ShellBinding } from "./launcher.ts";
export { type OpenShell, Shell, type ShellOptions } from "./shell.ts";
