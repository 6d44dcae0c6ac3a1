// Shows the git branch, the model and the session's tokens, in every front end.
import { define_plugin } from "@downcity/plugin-api";

export default define_plugin({
  name: "status_line",
  grants: ["after_step", "files:read", "session:read"],
  async after_step({ message }, { files, session, show }) {
    const head = await files.read_text(".git/HEAD").catch(() => "");
    const branch = /^ref: refs\/heads\/(.+)/.exec(head)?.[1];
    const { usage } = await session.info();
    const parts = [branch, message.model.id, `${usage.total_tokens} tokens`];
    await show({ place: "status", markdown: parts.filter(Boolean).join(" · ") });
  },
});
