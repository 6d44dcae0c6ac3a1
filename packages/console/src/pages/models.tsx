import { link } from "../state/address.ts";
import { useServer } from "../state/directory.ts";
import { listed } from "../ui/format.ts";
import { Header } from "../ui/parts.tsx";

export function ModelsPage() {
  const { models, agents, groups } = useServer().info;
  return (
    <>
      <Header title="Models" subtitle="What this server offers. Add more in the config file" back={link("chat")} />
      <div className="page">
        <Models
          title="Text models"
          about="They write Agents' replies and call tools. One also drafts a team when you ask."
          names={models.text}
          users={agents}
        />
        <Models
          title="Decision models"
          about="They choose which members of a Group answer, and write nothing. A Group's dispatch model must be one of these."
          names={models.decision}
          users={groups}
        />
      </div>
    </>
  );
}

interface ModelsProps {
  title: string;
  about: string;
  names: string[];
  users: { name: string; model?: string | undefined }[];
}

function Models({ title, about, names, users }: ModelsProps) {
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      <p>{about}</p>
      <ul className="card">
        {names.map((name) => {
          const own = users.filter((user) => user.model === name).map((user) => user.name);
          return (
            <li key={name} className="line">
              <code>{name}</code>
              <span className="spacer" />
              <small>{own.length > 0 ? `Used by ${listed(own)}` : "Not in use"}</small>
            </li>
          );
        })}
        {names.length === 0 && (
          <li className="line">
            <small>There are none.</small>
          </li>
        )}
      </ul>
    </section>
  );
}
