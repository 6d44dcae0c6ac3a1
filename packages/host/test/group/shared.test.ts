import { expect, test } from "vitest";
import { use_postgres } from "../../../storage-postgres/test/support/fixture.ts";
import { action, calls } from "../support/index.ts";
import { member, new_group, new_workspace, say, soon, story } from "./support.ts";

const postgres = use_postgres();
const tools = { deploy: action(() => "ok", { approval: true }) };

/** Two hosts, each with a connection, a Group and an Agent of its own, on one chat. */
async function two_hosts(replies) {
  const { path } = new_workspace();
  const hosts = replies.map((script) => {
    const storage = postgres.open();
    const { group } = new_group({ members: [member("a", script, { tools })], storage });
    return { storage, group, workspace: new_workspace({ path }) };
  });
  const { id } = await hosts[0].group.sessions.create({ workspace: hosts[0].workspace });
  return {
    hosts,
    chats: await Promise.all(hosts.map(({ group, workspace }) => group.sessions.get(id, { workspace }))),
  };
}

test("a host holds the lease only while there is work, and the others read meanwhile", async () => {
  const {
    chats: [one, two],
  } = await two_hosts([[calls("deploy"), "by one", "by one again"], ["by two"]]);
  const heard = [];
  two.subscribe(({ message }) => message && heard.push(message.text));
  await one.prompt({ query: "first" });
  await soon(() => two.approvals()).toMatchObject([{ agent_id: "a", name: "deploy" }]);
  const answer = { approval_id: (await two.approvals())[0].approval_id, approved: true };
  for (const command of [() => two.prompt({ query: "mine" }), () => two.stop(), () => two.respond(answer)]) {
    await expect(command()).rejects.toMatchObject({ code: "SESSION_LOCKED" });
  }
  const waited = two.idle();
  await one.respond(answer);
  await Promise.all([one.idle(), waited]);
  await say(two, "second");
  await say(one, "third");
  const whole = ["first", "by one", "second", "by two", "third", "by one again"];
  await soon(() => heard).toEqual(whole);
  expect(await story(one)).toEqual(whole);
});

test("a host that waits takes the work over when the writer goes", async () => {
  const {
    hosts,
    chats: [one, two],
  } = await two_hosts([[calls("deploy")], ["by two"]]);
  await one.prompt({ query: "first" });
  await soon(() => one.approvals()).toHaveLength(1);
  const waited = two.idle();
  await hosts[0].storage.close();
  await soon(() => two.active_turns()).toHaveLength(1);
  await two.respond({ approval_id: (await two.approvals())[0].approval_id, approved: true });
  await waited;
  expect(await story(two)).toEqual(["first", "by two"]);
});
