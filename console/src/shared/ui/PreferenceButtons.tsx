import { MoonOutlined, SunOutlined } from "@ant-design/icons";
import { Button } from "antd";
import { defineText } from "../i18n/text";
import { language, theme } from "../preferences";
import { IconButton } from "./buttons";

const useText = defineText({
  other: ["中文", "English"],
  dark: ["Dark theme", "深色主题"],
  light: ["Light theme", "浅色主题"],
});

/** The buttons that switch the language and the theme. */
export function PreferenceButtons() {
  const text = useText();
  const otherLanguage = language.use() === "zh" ? "en" : "zh";
  const otherTheme = theme.use() === "dark" ? "light" : "dark";
  return (
    <>
      <Button type="text" lang={otherLanguage} onClick={() => language.set(otherLanguage)}>
        {text.other}
      </Button>
      <IconButton
        label={text[otherTheme]}
        type="text"
        icon={otherTheme === "dark" ? <MoonOutlined /> : <SunOutlined />}
        onClick={() => theme.set(otherTheme)}
      />
    </>
  );
}
