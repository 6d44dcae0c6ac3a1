// Lets the model read web pages. Run it isolated: it then reaches only the hosts in its grants, redirects included.
import { define_plugin } from "@downcity/plugin-api";
import { z } from "zod";

const MAX_CHARACTERS = 100_000;

export default define_plugin({
  name: "web",
  grants: ["fetch:developer.mozilla.org", "fetch:localhost"],
  actions: {
    fetch: {
      description: "Reads a page of the MDN docs or of the local development server.",
      input: z.object({ url: z.url({ protocol: /^https?$/ }) }),
      display: { kind: "fetch", title: "{url}" },
      read_only: true,
      // A URL can carry data out of the project.
      approval: true,
      timeout_ms: 30_000,
      async execute({ url }, { signal }) {
        const response = await fetch(url, { signal });
        if (!response.ok) throw new Error(`${url} answered ${response.status}.`);
        return (await response.text()).slice(0, MAX_CHARACTERS);
      },
    },
  },
});
