export * from "@downcity/server/ui";
