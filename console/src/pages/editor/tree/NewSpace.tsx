import { PlusOutlined } from "@ant-design/icons";
import { Form, Input, Select } from "antd";
import { useState } from "react";
import { useNavigate } from "react-router";
import { post } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { useCurrentUser } from "@/shared/session";
import { IconButton } from "@/shared/ui/buttons";
import { FormDialog } from "@/shared/ui/FormDialog";

const useText = defineText({
  title: ["New space", "新建作业空间"],
});

export function NewSpaceButton() {
  const [text, navigate, me] = [useText(), useNavigate(), useCurrentUser()];
  const [isOpen, setOpen] = useState(false);
  if (!me.is_admin) return null;
  return (
    <>
      <IconButton label={text.title} icon={<PlusOutlined />} onClick={() => setOpen(true)} />
      {isOpen && (
        <FormDialog<{ name: string; timezone: string }>
          title={text.title}
          initial={{ name: "", timezone: Intl.DateTimeFormat().resolvedOptions().timeZone }}
          submit={(space) => post("/spaces/create", space).then(() => navigate(links.editor(space.name)))}
          onClose={() => setOpen(false)}
        >
          <Form.Item name="name" label={text.name}>
            <Input autoFocus />
          </Form.Item>
          <Form.Item name="timezone" label={text.timezone}>
            <Select
              showSearch
              options={[...new Set(["UTC", ...Intl.supportedValuesOf("timeZone")])].map((value) => ({ value }))}
            />
          </Form.Item>
        </FormDialog>
      )}
    </>
  );
}
