import { join } from "node:path";
import { Agent, type LanguageModel } from "@downcity/agent";
import { create_chat_handler } from "@downcity/agent/ui";
import { empty_workspace, LocalStorage } from "@downcity/workspace";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { sign_in, user_of } from "./sign-in.ts";
import { shop_tools } from "./tools.ts";

export function create_app({ model, data_dir }: { model: LanguageModel; data_dir: string }) {
  const storage = new LocalStorage({ root: data_dir });
  const agent = new Agent({ id: "support", model, instruction: "You help a shop's customers.", tools: shop_tools() });
  const chat = create_chat_handler({
    agent,
    workspace: (user) => empty_workspace({ id: user, storage }),
    authorize(request) {
      const user = user_of(request);
      return user ? { user } : undefined;
    },
  });

  const app = new Hono();
  app.route("/api/user", sign_in);
  app.all("/api/chat/*", (context) => chat.fetch(context.req.raw));
  app.use(serveStatic({ root: join(import.meta.dirname, "../public") }));

  async function close() {
    await chat.close();
    await agent.dispose();
  }
  return { fetch: app.fetch, close };
}
