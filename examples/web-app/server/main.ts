import { serve } from "@hono/node-server";
import { create_app } from "./app.ts";
import { demo_model } from "./model.ts";

const { PORT = "3000", DATA_DIR = "data" } = process.env;
const app = create_app({ model: demo_model(), data_dir: DATA_DIR });
const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port: Number(PORT) }, ({ port }) =>
  console.log(`The shop is at http://127.0.0.1:${port}`),
);

for (const signal of ["SIGINT", "SIGTERM"]) {
  process.once(signal, async () => {
    await app.close();
    server.close();
  });
}
