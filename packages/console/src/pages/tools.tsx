import type { AgentInfo, ToolInfo } from "@downcity/agent/client";
import { ChevronRight } from "lucide-react";
import { useCallback } from "react";
import { go, link, route } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { useLoaded } from "../state/loading.ts";
import { useStore } from "../state/store.ts";
import { fields_of, text_of } from "../tools/describe.ts";
import { counted } from "../ui/format.ts";
import { Header, Loading, Notice } from "../ui/parts.tsx";

export function ToolsPage() {
  const { agents } = useServer().info;
  const [, agent_id, workspace] = useStore(route);
  const agent = agents.find(({ id }) => id === agent_id) ?? agents[0];
  return (
    <>
      <Header title="Plugins and tools" subtitle="What an Agent can call, by owner" back={link("chat")}>
        <select aria-label="Agent" value={agent?.id} onChange={(event) => go(link("tools", event.target.value))}>
          {agents.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
        {agent && agent.workspaces.length > 1 && (
          <select
            aria-label="Project"
            value={workspace}
            onChange={(event) => go(link("tools", agent.id, event.target.value))}
          >
            {agent.workspaces.map(({ id, path }) => (
              <option key={id} value={id}>
                {path}
              </option>
            ))}
          </select>
        )}
      </Header>
      <div className="page">
        {agent && <Owners key={link(agent.id, workspace ?? "")} agent={agent} workspace={workspace} />}
      </div>
    </>
  );
}

function Owners({ agent, workspace }: { agent: AgentInfo; workspace: string | undefined }) {
  const { host } = useServer();
  const { value: tools, error } = useLoaded(
    useCallback(() => host.agent(agent.id).list_tools({ workspace }), [host, agent.id, workspace]),
  );
  if (!tools) return error ? <Notice error={error} /> : <Loading />;
  const by_source = Map.groupBy(tools, (tool): string => tool.source);
  const owners = [
    ...agent.plugins.map((plugin) => ({ ...plugin, source: `plugin:${plugin.name}`, kind: "Plugin" })),
    { name: agent.name, description: "The Agent's own tools.", source: "agent", kind: "Agent" },
    { name: "Workspace", description: "The project's files, search and shell.", source: "workspace", kind: "" },
  ];
  return owners.map(({ name, description, source, kind }) => {
    const own = by_source.get(source) ?? [];
    if (own.length === 0 && kind !== "Plugin") return null;
    return (
      <section key={source} aria-label={`${kind} ${name}`.trim()}>
        <h2>
          {name} {kind && <span className="chip">{kind}</span>} <small>{counted(own.length, "tool")}</small>
        </h2>
        <p>{description}</p>
        <ul className="card">
          {own.map((tool) => (
            <Tool key={tool.name} tool={tool} />
          ))}
        </ul>
      </section>
    );
  });
}

function Tool({ tool: { name, description, read_only, hidden, input_schema } }: { tool: ToolInfo }) {
  const { properties, required } = fields_of(input_schema);
  return (
    <li>
      <details className="tool">
        <summary className="line">
          <code>{name}</code>
          <small>{description}</small>
          {read_only && <span className="chip">Read-only</span>}
          {hidden && <span className="chip">Hidden from the model</span>}
          <ChevronRight className="chevron" />
        </summary>
        <p>{description}</p>
        <dl>
          {Object.entries(fields_of(properties)).map(([key, schema]) => (
            <div key={key}>
              <dt>
                <code>{key}</code>{" "}
                <small>
                  {[fields_of(schema).type].flat().join(" or ")}
                  {Array.isArray(required) && required.includes(key) && ", required"}
                </small>
              </dt>
              <dd>{text_of(fields_of(schema).description)}</dd>
            </div>
          ))}
        </dl>
      </details>
    </li>
  );
}
