// The command `/mcp`.
import { type Command, DowncityError, message_of, type SessionContext } from "@downcity/plugin-api";
import { mcp_command } from "./names.ts";
import type { Server } from "./server.ts";

const HINT = "[login|logout|connect <server>]";

export function manage_command(servers: Server[]): Command {
  return {
    description: "Show the MCP servers, sign in to one or out of it, or connect to it again.",
    argument_hint: HINT,
    async run(args, context) {
      if (!args) return { text: servers.map((server) => `- ${status_of(server)}`).join("\n") };
      const [, verb, rest = ""] = /^(login|logout|connect)(?:\s+(.*))?$/s.exec(args) ?? [];
      if (!verb) throw new DowncityError("INVALID_ARGUMENT", `Type ${mcp_command(context.plugin_name)} ${HINT}.`);
      const address = /(?<!\S)http:\/\/\S+$/.exec(rest)?.[0];
      const server = find_server(servers, rest.slice(0, rest.length - (address?.length ?? 0)).trim());
      if (verb === "login") return { text: await sign_in(server, address, context) };
      if (verb === "logout") return { text: await sign_out(server) };
      await server.reconnect();
      return { text: status_of(server) };
    },
  };
}

function find_server(servers: Server[], name: string): Server {
  const found = name === "" && servers.length === 1 ? servers[0] : servers.find((server) => server.name === name);
  if (found) return found;
  throw new DowncityError(
    "INVALID_ARGUMENT",
    `Name one of the MCP servers: ${servers.map(({ name }) => name).join(", ")}.`,
  );
}

function status_of({ name, failure, tools, prompts, has_resources }: Server): string {
  if (failure) return message_of(failure);
  const count = ({ length }: unknown[], what: string) => `${length} ${what}${length === 1 ? "" : "s"}`;
  const offers = [count(tools, "tool"), count(prompts, "prompt"), ...(has_resources ? ["resources"] : [])];
  return `MCP server "${name}" is connected: ${offers.join(", ")}.`;
}

/** It returns the link and does not wait, so that it needs nothing of a front end but to show text. */
async function sign_in(server: Server, address: string | undefined, { show, logger }: SessionContext): Promise<string> {
  const account = await account_of(server);
  const connect = async () => {
    await server.reconnect();
    return `Signed in. ${status_of(server)}`;
  };
  if (address) return account.sign_in.finish(address).then(connect);

  const link = await account.sign_in.begin(async (outcome) => {
    const markdown = await outcome.then(connect, message_of);
    // The session may have closed meanwhile.
    await show({ markdown }).catch(() => logger.info(markdown));
  });
  return [
    `To sign in to "${server.name}", open this page within ten minutes:`,
    `<${link}>`,
    `If your browser then cannot load the last page, copy that page's address and type \`${account.how_to_sign_in} <address>\`.`,
  ].join("\n\n");
}

async function sign_out(server: Server): Promise<string> {
  const account = await account_of(server);
  await server.disconnect();
  const outcome = await account.sign_out();
  await server.reconnect();
  if (outcome === "none") return `You were not signed in to "${server.name}".`;
  const rest = outcome === "revoked" ? "revoked" : "deleted here, but the server did not revoke them";
  return `Signed out of "${server.name}". Its tokens are ${rest}.`;
}

async function account_of(server: Server) {
  const account = await server.account();
  if (account) return account;
  const reason = "That takes a `url`, with no `Authorization` header and without `oauth: false`.";
  throw new DowncityError("INVALID_ARGUMENT", `MCP server "${server.name}" has no sign-in. ${reason}`);
}
