// Posts one line of text to a URL when a turn ends, or when something waits for the user.
import { define_plugin, type SessionEvent } from "@downcity/plugin-api";
import { z } from "zod";

function notice(event: SessionEvent): string | undefined {
  if (event.type === "approval_request") return `Waiting: may ${event.name} run?`;
  if (event.type === "question") return `Waiting: ${event.message}`;
  if (event.type === "turn_finish") return event.success ? "Done." : `Ended: ${event.error?.message}`;
}

export default define_plugin({
  name: "notify",
  grants: ["on_event", "fetch:localhost"],
  options: z.object({ url: z.url() }),
  async on_event(event, { options, parent_session_id }) {
    const body = notice(event);
    // A child's approvals and questions are events of its parent too.
    if (!body || parent_session_id) return;
    const response = await fetch(options.url, { method: "POST", body });
    if (!response.ok) throw new Error(`${options.url} answered ${response.status}.`);
  },
});
