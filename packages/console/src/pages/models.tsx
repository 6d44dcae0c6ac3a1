import { link } from "../state/address.ts";
import { model_problem, useServer } from "../state/directory.ts";
import { listed } from "../ui/format.ts";
import { Header } from "../ui/parts.tsx";

export function ModelsPage() {
  const { models, agents, groups } = useServer().info;
  const standing_in = groups.filter((group) => group.text_decision);
  return (
    <>
      <Header title="Models" subtitle="What this server offers. Add more in the config file" back={link("chat")} />
      <div className="page">
        <Models
          title="Text models"
          about="They write Agents' replies and call tools. One also drafts a team when you ask."
          names={models.text}
          users={[...agents, ...standing_in]}
        />
        <Models
          title="Decision models"
          about="They choose which members of a Group answer, and write nothing. A text model can stand in for one, in a Group's settings."
          names={models.decision}
          users={groups.filter((group) => !group.text_decision)}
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
  const { info } = useServer();
  return (
    <section aria-label={title}>
      <h2>{title}</h2>
      <p>{about}</p>
      <ul className="card">
        {names.map((name) => {
          const own = users.filter((user) => user.model === name).map((user) => user.name);
          const problem = model_problem(info, name);
          const use = own.length > 0 ? `Used by ${listed(own)}` : "Not in use";
          return (
            <li key={name} className="line model">
              <code>{name}</code>
              <span className="spacer" />
              <small>{use}</small>
              {problem && <small data-tone="warning">{problem.message}</small>}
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
