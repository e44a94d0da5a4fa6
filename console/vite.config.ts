import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  plugins: [react()],
  resolve: { tsconfigPaths: true },
  build: {
    outDir: "../src/dawnline/server/api/static",
    emptyOutDir: true,
    chunkSizeWarningLimit: 1500,
    // Libraries carry directives for compilers that are not used here.
    rolldownOptions: { onLog: (level, log, usual) => log.code === "MODULE_LEVEL_DIRECTIVE" || usual(level, log) },
  },
});
