import type { AgentInfo } from "@downcity/agent/client";
import { useCallback } from "react";
import { ArchivedConversation } from "../conversation/archived.tsx";
import type { Place } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { EndingMark } from "./ending.tsx";
import { History } from "./history.tsx";

export function Archived({ place, agent, on_restored }: { place: Place; agent: AgentInfo; on_restored(): void }) {
  const { host } = useServer();
  const { owner, workspace, session: id } = place;
  const read = useCallback(
    (before?: number) => host.agent(owner).sessions.read(id, { workspace, before }),
    [host, owner, workspace, id],
  );
  return (
    <ArchivedConversation place={place} read={read} on_restored={on_restored}>
      {({ start, items, endings }) => {
        const last_ending = endings[items.at(-1)?.turn_id ?? ""];
        return (
          <>
            <History id={agent.id} name={agent.name} start={start} messages={items} endings={endings} />
            {last_ending && <EndingMark ending={last_ending} />}
          </>
        );
      }}
    </ArchivedConversation>
  );
}
