import { serve_acp } from "@downcity/agent/rpc";
import { test_host } from "@downcity/agent/testing";
import { onTestFinished } from "vitest";
import { connect_editor } from "./editor.ts";

export const PATIENT = { timeout: 30_000 };
export const call = (name, input = {}) => ({ calls: [{ name, input }] });

export async function attach({ agent, workspace }, { server: options, ...editor } = {}) {
  const [to_agent, to_editor] = [new TransformStream(), new TransformStream()];
  const streams = { input: to_agent.readable, output: to_editor.writable };
  const server = serve_acp({ agent, workspaces: [workspace], ...streams, ...options });
  onTestFinished(() => server.close());
  return { server, editor: await connect_editor(to_agent.writable, to_editor.readable, editor) };
}

/** An Agent, and an editor that has a new session open in it. */
export async function setup(agent_options = {}, editor_options = {}) {
  const host = await test_host(agent_options);
  onTestFinished(() => host.dispose());
  const attached = await attach(host, editor_options);
  return { host, ...attached, id: await attached.editor.open(host.path) };
}
