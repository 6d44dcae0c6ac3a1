// Steps a second through `downcity serve` on PostgreSQL, for one host, for two, and for two that stream each other's
// sessions. Each step calls a tool that writes.
import assert from "node:assert/strict";
import { job, make_fleet } from "../../packages/cli/test/serve/fleet.ts";
import { missing_postgres, start_postgres } from "../../packages/storage-postgres/test/support/postgres.ts";
import { figure, in_scratch, print_header, print_row, timed } from "../lib/report.mjs";

const SESSIONS = Number(process.argv[2] ?? 100);
const CALLS = 19;

assert(!missing_postgres, missing_postgres);

async function steps_a_second(postgres, count, is_crossed = false) {
  return in_scratch(async (folder) => {
    const fleet = make_fleet(folder, postgres.url, { schema: `hosts_${count}_${is_crossed}` });
    try {
      const hosts = await fleet.add_hosts(count);
      // Each session keeps to one host, as it does behind a load balancer that keeps connections open.
      const agents = hosts.map((host) => fleet.client([host]));
      const run = async (index, tag) => {
        const session = await agents[index % count].sessions.create();
        const turn = await session.prompt({ query: job(tag, Array(CALLS).fill("mark")) });
        const there = is_crossed && (await agents[(index + 1) % count].sessions.get(session.id));
        const followed = (there && (await there.active_turn())) || turn;
        assert.equal((await followed.finished).text, `Done with ${tag}`);
      };
      const round = (name) => Promise.all(Array.from({ length: SESSIONS }, (_, index) => run(index, name + index)));
      await round("warm");
      const ms = await timed(() => round("timed"));
      const runs = fleet.runs();
      assert.equal(runs.length, 2 * SESSIONS * CALLS);
      assert.equal(new Set(runs.map(([, pid]) => pid)).size, count);
      return (SESSIONS * (CALLS + 1) * 1000) / ms;
    } finally {
      await fleet.stop();
    }
  });
}

const postgres = await start_postgres();
try {
  const [one, two] = [await steps_a_second(postgres, 1), await steps_a_second(postgres, 2)];
  const crossed = await steps_a_second(postgres, 2, true);
  const work = `${SESSIONS} concurrent sessions of ${CALLS + 1} steps over HTTP on PostgreSQL`;
  print_header();
  print_row(`${work}, one host`, `${figure(one)} steps a second`, "", undefined, "");
  print_row(`${work}, two hosts`, `${figure(two)} steps a second`, `one host: ${figure(one)}`, two / one, "");
  const streamed = `${work}, two hosts, each streamed from the other`;
  print_row(streamed, `${figure(crossed)} steps a second`, `from its writer: ${figure(two)}`, crossed / two, "");
} finally {
  await postgres.stop();
}
