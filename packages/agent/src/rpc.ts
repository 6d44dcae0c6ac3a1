export * from "@downcity/acp";
