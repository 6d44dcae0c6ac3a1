import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { make_server } from "./make.mjs";

if (process.env.STUBBORN) {
  process.on("SIGTERM", () => {});
  setInterval(() => {}, 1000);
}
console.log("A banner that is no message.");
serveStdio(make_server, { legacy: process.env.LEGACY ?? "serve" });
