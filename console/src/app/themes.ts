/** Ant Design's colours, changed so that all text has a contrast of 4.5. They match those in `style.css`. */

import { theme, type ThemeConfig } from "antd";

const COMMON = { fontSize: 13, controlHeight: 30, borderRadius: 5, motion: false };

function secondaryText(colour: string) {
  return {
    colorTextSecondary: colour,
    colorTextTertiary: colour,
    colorTextDescription: colour,
    colorTextPlaceholder: colour,
  };
}

export const THEMES: Record<"light" | "dark", ThemeConfig> = {
  light: {
    token: {
      ...COMMON,
      ...secondaryText("#5b6572"),
      colorPrimary: "#1a5fb4",
      colorPrimaryBg: "#e7f0fb",
      colorPrimaryBgHover: "#d8e7f9",
      colorPrimaryHover: "#2a6fc4",
      colorLink: "#1a5fb4",
      colorLinkHover: "#134a8e",
      colorError: "#c02b2b",
      colorErrorHover: "#cf3838",
      colorText: "#1c2430",
    },
  },
  dark: {
    algorithm: theme.darkAlgorithm,
    token: {
      ...COMMON,
      ...secondaryText("#a0abb9"),
      colorPrimary: "#8cc2ff",
      colorLink: "#8cc2ff",
      colorLinkHover: "#b5d8ff",
      colorError: "#ff9c9c",
      colorText: "#e3e8ef",
      colorTextLightSolid: "#10151c",
      colorBgContainer: "#1a212b",
      colorBgElevated: "#222b37",
      colorBgSpotlight: "#e3e8ef",
      colorBorder: "#3d4858",
      colorBorderSecondary: "#2c3542",
    },
  },
};
