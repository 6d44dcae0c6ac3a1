import { draft_group, group_draft } from "@downcity/group/draft";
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
      run: async () => ({ items: (await groups.all()).map((entry) => entry.info) }),
    }),
    root.post("/groups", "create_group", {
      summary: "Creates a Group, and keeps it in private storage.",
      body: { ...shapes.group_definition, id: group_id.optional() },
      result: shapes.group_info,
      run: async ({ body: { id, ...definition } }) => (await groups.create(definition, id)).info,
    }),
    root.get("/groups/{group}", "get_group", {
      summary: "A Group.",
      result: shapes.group_info,
      run: async ({ param }) => (await groups.find(param("group"))).info,
    }),
    root.put("/groups/{group}", "update_group", {
      summary: "Replaces the definition of a Group that a client made. Its sessions stay.",
      body: shapes.group_definition,
      result: shapes.group_info,
      run: async ({ param, body }) => (await groups.update(param("group"), body)).info,
    }),
    root.delete("/groups/{group}", "remove_group", {
      summary: "Deletes a Group that a client made, and its chats.",
      run: ({ param }) => groups.remove(param("group")),
    }),
    root.post("/group-drafts", "draft_group", {
      summary: "Has a text model, by default the first, propose a team for a goal. Nothing is saved.",
      body: { goal: z.string().trim().min(1).max(100_000), ...shapes.text_model },
      result: group_draft,
      run({ body, request }) {
        const model = find_text_model(settings, body.model);
        return draft_group(settings.agents, model, body.goal, AbortSignal.any([signal, request.signal]));
      },
    }),
    root.get("/activity", "get_activity", {
      summary: "How far each Group's own session, and its latest project chats, have got.",
      result: shapes.list_of(shapes.activity),
      run: async () => ({ items: (await Promise.all((await groups.all()).map(activity_of))).flat() }),
    }),
  ];
}
