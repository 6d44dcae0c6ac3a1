import { z } from "zod";
import { find_text_model } from "../agents.ts";
import { activity_of } from "../groups/activity.ts";
import { draft_group, group_draft } from "../groups/draft.ts";
import { type Route, route } from "../route.ts";
import type { Server } from "../server.ts";
import * as shapes from "../shapes.ts";

export function group_routes({ settings, groups, signal }: Server): Route[] {
  const info = async (id: string) => (await groups.find(id)).info;
  return [
    route({
      method: "get",
      path: "/groups",
      name: "list_groups",
      summary: "The Groups.",
      result: shapes.list_of(shapes.group_info),
      run: async () => ({ items: (await groups.all()).map((entry) => entry.info) }),
    }),
    route({
      method: "post",
      path: "/groups",
      name: "create_group",
      summary: "Creates a Group, and keeps it in private storage.",
      body: {
        ...shapes.group_definition,
        id: z
          .string()
          .regex(/^[\w-]{1,64}$/)
          .optional(),
      },
      result: shapes.group_info,
      run: async ({ body: { id, ...definition } }) => (await groups.create(definition, id)).info,
    }),
    route({
      method: "get",
      path: "/groups/{group}",
      name: "get_group",
      summary: "A Group.",
      result: shapes.group_info,
      run: ({ param }) => info(param("group")),
    }),
    route({
      method: "put",
      path: "/groups/{group}",
      name: "update_group",
      summary: "Replaces the definition of a Group that a client made. Its sessions stay.",
      body: shapes.group_definition,
      result: shapes.group_info,
      async run({ param, body }) {
        await groups.change(param("group"), body);
        return info(param("group"));
      },
    }),
    route({
      method: "delete",
      path: "/groups/{group}",
      name: "remove_group",
      summary: "Deletes a Group that a client made, and its chats.",
      run: ({ param }) => groups.change(param("group"), undefined),
    }),
    route({
      method: "post",
      path: "/group-drafts",
      name: "draft_group",
      summary: "Has a text model, by default the first, propose a team for a goal. Nothing is saved.",
      body: { goal: z.string().trim().min(1).max(100_000), ...shapes.text_model },
      result: group_draft,
      run({ body, request }) {
        const model = find_text_model(settings, body.model);
        return draft_group(settings, model, body.goal, AbortSignal.any([signal, request.signal]));
      },
    }),
    route({
      method: "get",
      path: "/activity",
      name: "get_activity",
      summary: "How far each Group's own session, and its latest project chats, have got.",
      result: shapes.list_of(shapes.activity),
      run: async () => ({ items: (await Promise.all((await groups.all()).map(activity_of))).flat() }),
    }),
  ];
}
