import { defaultClientConditions, defineConfig } from "vite";

export default defineConfig({
  base: "./",
  resolve: { conditions: ["@downcity/source", ...defaultClientConditions] },
  build: {
    outDir: "../cli/dist/console",
    emptyOutDir: true,
    // The Content-Security-Policy allows fonts from the server only, so none may become a data: URL.
    assetsInlineLimit: 0,
    license: { fileName: "licenses.txt" },
    reportCompressedSize: false,
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
});
