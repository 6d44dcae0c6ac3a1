import { type Action, define_action } from "@downcity/plugin-api";
import { z } from "zod";
import { to_output } from "./output.ts";
import type { Server } from "./server.ts";

/** Two actions serve every server's resources. There are none unless a server has some to offer. */
export function resource_actions(all: Server[]): Record<string, Action> {
  const servers = all.filter(({ has_resources, config }) => has_resources && (config.resources ?? !config.tools));
  if (servers.length === 0) return {};
  const server = z.enum(servers.map(({ name }) => name));
  const named = (name: string) => servers.find((each) => each.name === name) as Server;
  const shared = {
    read_only: true,
    approval: (input: { server: string }) => named(input.server).config.approval === true,
  };

  const list_resources = define_action({
    ...shared,
    description: "List an MCP server's resources, and its templates for the URIs of more.",
    input: z.object({ server }),
    display: { kind: "search", title: "List the resources of {server}" },
    async execute(input, context) {
      const { resources, templates } = await named(input.server).list_resources(context);
      const lines = [...resources, ...templates.map((each) => ({ ...each, uri: each.uriTemplate }))].map(
        ({ uri, name, mimeType, description }) => [uri, name, mimeType, description].filter(Boolean).join(" | "),
      );
      return lines.join("\n") || "It has no resources.";
    },
  });
  const read_resource = define_action({
    ...shared,
    description: "Read a resource of an MCP server.",
    input: z.object({ server, uri: z.string().min(1) }),
    display: { kind: "fetch", title: "Read {uri} from {server}" },
    async execute(input, context) {
      const { contents } = await named(input.server).read_resource(input.uri, context);
      return to_output({ content: contents.map((resource) => ({ type: "resource", resource })) });
    },
  });
  return { list_resources, read_resource } as Record<string, Action>;
}
