export * from "@downcity/config/native";
