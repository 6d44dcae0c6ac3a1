import { define_plugin } from "@downcity/plugin-api";

export default define_plugin({ name: "permissions", description: "Decides which calls may run." });
