// Archiving moves only a chat's own log. Its members' sessions and its attachments stay in place.
import { parse_records, session_key } from "@downcity/records";
import { invalid_option } from "@downcity/workspace/checks";
import { check_place, type Located, session_not_found } from "./chat/errors.ts";
import type { ChatHeader } from "./chat/records.ts";

/** Whether a project chat of this Workspace is archived. It reads only the header, so a damaged chat can be put away too. */
export async function is_archived(chat: Located): Promise<boolean> {
  const { id, scope, settings } = chat;
  if (id === settings.id) throw invalid_option("id", "that of a project chat, and not the Group's own", id);
  for (const archived of [false, true]) {
    const lines = (await scope.read(session_key(id, archived), { limit: 1 }))?.records ?? [];
    if (lines.length === 0) continue;
    const [header] = parse_records<ChatHeader>(lines, `group session "${id}"`);
    await check_place({ header, place: header?.place }, chat);
    return archived;
  }
  throw session_not_found(id);
}
