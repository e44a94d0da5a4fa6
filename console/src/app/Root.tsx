import { QueryClientProvider } from "@tanstack/react-query";
import { App, ConfigProvider } from "antd";
import english from "antd/locale/en_US";
import chinese from "antd/locale/zh_CN";
import dayjs from "dayjs";
import { useLayoutEffect } from "react";
import { RouterProvider } from "react-router/dom";
import "dayjs/locale/zh-cn";
import { queryClient } from "@/api/queries";
import { language, theme } from "@/shared/preferences";
import { router } from "./routes";
import { THEMES } from "./themes";

export function Root() {
  const isChinese = language.use() === "zh";
  const themeName = theme.use();
  useLayoutEffect(() => {
    document.documentElement.lang = isChinese ? "zh-CN" : "en";
    document.documentElement.dataset.theme = themeName;
    dayjs.locale(isChinese ? "zh-cn" : "en");
  }, [isChinese, themeName]);
  return (
    <ConfigProvider
      locale={isChinese ? chinese : english}
      theme={THEMES[themeName]}
      button={{ autoInsertSpace: false }}
      wave={{ disabled: true }}
    >
      <QueryClientProvider client={queryClient}>
        <App>
          <RouterProvider router={router} />
        </App>
      </QueryClientProvider>
    </ConfigProvider>
  );
}
