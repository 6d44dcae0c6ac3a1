export * from "@downcity/server";
