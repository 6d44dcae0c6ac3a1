import "@fontsource-variable/inter/wght.css";
import "./styles/base.css";
import "./styles/controls.css";
import "./styles/layout.css";
import "./styles/conversation.css";
import "./styles/content.css";
import "./styles/shown.css";
import "./styles/groups.css";
import { createRoot } from "react-dom/client";
import { App } from "./app.tsx";
import { follow_address } from "./state/address.ts";
import { follow_theme } from "./state/theme.ts";

follow_address();
follow_theme();
createRoot(document.getElementById("root") as HTMLElement).render(<App />);
