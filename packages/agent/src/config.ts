export * from "@downcity/config";
