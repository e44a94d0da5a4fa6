import type { ComponentType } from "react";
import { createHashRouter } from "react-router";
import { RememberFilters } from "@/shared/filters/RememberFilters";
import { CrashPage, NotFoundPage } from "./ErrorPages";
import { Shell } from "./Shell";

function page(path: string, load: () => Promise<{ default: ComponentType }>) {
  return { path, lazy: async () => ({ Component: (await load()).default }) };
}

function withRememberedFilters(route: ReturnType<typeof page>) {
  return { element: <RememberFilters key={route.path} />, children: [route] };
}

export const router = createHashRouter([
  { ...page("/sign-in", () => import("@/pages/sign-in/SignIn")), HydrateFallback: () => null },
  {
    Component: Shell,
    HydrateFallback: () => null,
    children: [
      {
        ErrorBoundary: CrashPage,
        children: [
          page("/", () => import("@/pages/dashboard/Dashboard")),
          page("/workflows", () => import("@/pages/workflows/Workflows")),
          page("/workflows/:space/:name/:tab?", () => import("@/pages/workflow/Workflow")),
          page("/streams", () => import("@/pages/streams/Streams")),
          page("/streams/:space/:name/:tab?", () => import("@/pages/streams/Stream")),
          page("/editor/:space?", () => import("@/pages/editor/Editor")),
          page("/graph", () => import("@/pages/graph/Dependencies")),
          page("/instances/:id", () => import("@/pages/instance/Instance")),
          page("/instances/:space/:name", () => import("@/pages/instance/Instance")),
          withRememberedFilters(page("/runs", () => import("@/pages/history/Runs"))),
          withRememberedFilters(page("/tasks", () => import("@/pages/history/Tasks"))),
          withRememberedFilters(page("/operations", () => import("@/pages/operations/Operations"))),
          page("/operations/:id", () => import("@/pages/operations/Operation")),
          page("/settings/:tab?", () => import("@/pages/settings/Settings")),
          { path: "*", Component: NotFoundPage },
        ],
      },
    ],
  },
]);
