import { Agent, Group } from "@downcity/agent";
import { RemoteAgent, RemoteHost } from "@downcity/agent/client";
import { scripted_model } from "@downcity/agent/testing";
import { empty_workspace, LocalStorage } from "@downcity/workspace";
import { onTestFinished } from "vitest";
import { temp_folder } from "../../../../test/support/index.ts";
import { user_texts } from "../../../host/test/support/index.ts";
import { front } from "../http/support.ts";

/** Calls the tool that the latest prompt names after "call ", and otherwise just answers. */
function obey(request) {
  const [, name] = /call (\w+)/.exec(user_texts(request).findLast(Boolean)) ?? [];
  return name && request.prompt.at(-1).role === "user" ? { calls: [{ name }] } : "Done.";
}

const strategy = { decide_dispatch: ({ trigger }) => ({ member_ids: trigger === "user" ? ["a"] : [] }) };

/**
 * A server with Agent `a` and Group `team`, on which the bearer token is the user's name. The users share one Workspace,
 * unless `own` gives each their own.
 */
export async function for_users({
  own = false,
  agent: agent_options = {},
  group: group_options = {},
  root = temp_folder(),
  ...options
} = {}) {
  const storage = new LocalStorage({ root });
  const model = scripted_model(obey);
  const agent = new Agent({ id: "a", model, ...agent_options });
  const group = new Group({ id: "team", members: [agent], dispatch_strategy: strategy, storage, ...group_options });
  onTestFinished(() => group.dispose().then(() => agent.dispose()));
  const shared = empty_workspace({ id: "app", storage });
  const workspaces = options.workspaces ?? (own ? (user) => empty_workspace({ id: user, storage }) : [shared]);
  if (Array.isArray(workspaces)) await agent.enter(shared);
  delete options.workspaces;
  const site = await front();
  const handler = site.mount({
    token: undefined,
    authorize(request) {
      const user = request.headers.get("authorization")?.slice("Bearer ".length);
      return user ? { user } : undefined;
    },
    agents: [{ agent, workspaces }],
    groups: [{ group, workspaces }],
    ...options,
  });
  const as = (token) => {
    const { url } = site;
    const remote = new RemoteAgent({ url, token });
    const request = (path, { body, ...init } = {}) =>
      site.request(path, {
        ...init,
        body: body && JSON.stringify(body),
        headers: { authorization: `Bearer ${token}` },
      });
    return { remote, sessions: remote.sessions, chats: new RemoteHost({ url, token }).group("team").sessions, request };
  };
  return { site, handler, agent, group, model, storage, root, shared, as, ann: as("ann"), bob: as("bob") };
}
