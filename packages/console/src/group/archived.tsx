import { useCallback } from "react";
import { ArchivedConversation } from "../conversation/archived.tsx";
import type { Place } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { GroupHistory } from "./history.tsx";

export function ArchivedChat({ place, on_restored }: { place: Place; on_restored(): void }) {
  const { host } = useServer();
  const { owner, workspace, session: id } = place;
  const read = useCallback(
    (before?: number) => host.group(owner).sessions.read(id, { workspace, before }),
    [host, owner, workspace, id],
  );
  return (
    <ArchivedConversation place={place} read={read} on_restored={on_restored}>
      {({ start, items }) => <GroupHistory start={start} messages={items} dispatches={[]} between={[]} />}
    </ArchivedConversation>
  );
}
