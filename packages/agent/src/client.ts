export * from "@downcity/server/client";
