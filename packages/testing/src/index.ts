export { check_plugin } from "./check-plugin.ts";
export type { Outcome } from "./conversation.ts";
export { type ScriptedModel, type ScriptedReply, type ScriptedStep, scripted_model } from "./scripted-model.ts";
export {
  type TempWorkspace,
  type TempWorkspaceOptions,
  type TestHost,
  type TestHostOptions,
  temp_workspace,
  test_host,
} from "./test-host.ts";
