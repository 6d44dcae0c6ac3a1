import { draft_group, group_draft } from "@downcity/group/draft";
import { DowncityError } from "@downcity/workspace/protocol";
import { z } from "zod";
import { find_text_model } from "../agents.ts";
import { activity_of } from "../groups/activity.ts";
import { type Route, root } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";

const group_id = z.string().regex(/^[\w-]{1,64}$/);

export function group_routes({ settings, groups, signal }: Server): Route[] {
  return [
    root.get("/groups", "list_groups", {
      summary: "The Groups.",
      result: shapes.list_of(shapes.group_info),
      run: async ({ access }) => ({ items: await groups.infos(access) }),
    }),
    root.post("/groups", "create_group", {
      summary: "Creates a Group, and keeps it in private storage.",
      body: { ...shapes.group_definition, id: group_id.optional() },
      result: shapes.group_info,
      run: async ({ body: { id, ...definition }, access }) => (await groups.create(definition, id)).info_for(access),
    }),
    root.get("/groups/{group}", "get_group", {
      summary: "A Group.",
      result: shapes.group_info,
      run: async ({ param, access }) => (await groups.find(param("group"))).info_for(access),
    }),
    root.put("/groups/{group}", "update_group", {
      summary: "Replaces the definition of a Group that a client made. Its sessions stay.",
      body: shapes.group_definition,
      result: shapes.group_info,
      run: async ({ param, body, access }) => (await groups.update(param("group"), body)).info_for(access),
    }),
    root.delete("/groups/{group}", "remove_group", {
      summary: "Deletes a Group that a client made, and its chats.",
      run: ({ param }) => groups.remove(param("group")),
    }),
    root.post("/group-drafts", "draft_group", {
      summary: "Has a text model, by default the first, propose a team for a goal. Nothing is saved.",
      body: { goal: z.string().trim().min(1).max(100_000), ...shapes.text_model },
      result: group_draft,
      async run({ body, request, access }) {
        if (access.user !== undefined)
          throw new DowncityError("GROUP_READ_ONLY", "This server's users cannot make Groups, and so draft none.");
        const model = find_text_model(settings, body.model);
        const agents = settings.agents.map(async (served) => ({
          ...served,
          workspaces: await access.workspaces(served),
        }));
        return draft_group(await Promise.all(agents), model, body.goal, AbortSignal.any([signal, request.signal]));
      },
    }),
    root.get("/activity", "get_activity", {
      summary: "How far each Group's own session, and its latest project chats, have got.",
      result: shapes.list_of(shapes.activity),
      async run({ access }) {
        const all = await Promise.all((await groups.all()).map((entry) => activity_of(entry, access)));
        return { items: all.flat() };
      },
    }),
  ];
}
