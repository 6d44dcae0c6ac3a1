export * from "@downcity/testing";
