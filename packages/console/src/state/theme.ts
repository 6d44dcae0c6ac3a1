import { kept } from "./store.ts";

export const theme = kept<"system" | "light" | "dark">("localStorage", "theme", "system");

export function follow_theme(): void {
  const apply = () => document.documentElement.setAttribute("data-theme", theme.get());
  theme.subscribe(apply);
  apply();
}
