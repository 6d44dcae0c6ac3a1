export { type OpenShell, Shell, type ShellBinding, type ShellOptions } from "./shell.ts";
