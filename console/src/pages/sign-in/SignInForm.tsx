import { useMutation } from "@tanstack/react-query";
import { Button, Form, Input } from "antd";
import { post, setCsrf } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { ErrorAlert } from "@/shared/ui/QueryResult";

const useText = defineText({
  user: ["User name", "用户名"],
  signIn: ["Sign in", "登录"],
  failed: ["Could not sign in", "登录失败"],
  noPassword: [
    "No password? This command prints a link that signs you in:",
    "没有密码？运行下面的命令可获得登录链接：",
  ],
});

export function SignInForm({ user, onSignedIn }: { user?: string; onSignedIn: (user: string) => void }) {
  const text = useText();
  const signing = useMutation({
    mutationFn: (given: { user: string; password: string }) => post("/sign-in", given),
    onSuccess: (answer) => {
      setCsrf(answer.csrf);
      onSignedIn(answer.user);
    },
  });
  return (
    <Form layout="vertical" requiredMark={false} initialValues={{ user }} onFinish={signing.mutate} className="stack">
      {signing.error && <ErrorAlert error={signing.error} title={text.failed} />}
      <div>
        <Form.Item name="user" label={text.user} rules={[{ required: true }]}>
          <Input autoComplete="username" autoFocus={!user} />
        </Form.Item>
        <Form.Item name="password" label={text.password} rules={[{ required: true }]}>
          <Input type="password" autoComplete="current-password" autoFocus={!!user} />
        </Form.Item>
        <Button type="primary" htmlType="submit" block loading={signing.isPending}>
          {text.signIn}
        </Button>
      </div>
      <span className="muted">
        {text.noPassword} <code>dawnline user link</code>
      </span>
    </Form>
  );
}
