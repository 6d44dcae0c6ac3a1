export { check_options, type OptionRule, POSITIVE_INTEGER } from "./options.ts";
export { type OpenShell, Shell, type ShellBinding, type ShellOptions } from "./shell.ts";
