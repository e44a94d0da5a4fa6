import { Alert, Checkbox, Form } from "antd";
import { post, type Schema } from "@/api/client";
import { defineText } from "@/shared/i18n/text";
import { FormDialog } from "@/shared/ui/FormDialog";

const useText = defineText({
  stay: [
    "They also made these tokens, which are not their own. Each goes on working unless you tick it to revoke it.",
    "该用户还创建了以下不属于其个人的令牌。这些令牌会继续有效，勾选后将一并吊销。",
  ],
  revoke: (name: string) => [`Revoke ${name}`, `吊销 ${name}`],
});

interface EndAccessDialogProps {
  title: string;
  verb: string;
  effect: string;
  /** The tokens that the user created and that stay valid without their account. */
  tokens: Schema<"TokenView">[];
  send: () => Promise<unknown>;
  onClose: () => void;
}

/** Asks before a user is removed or disabled. */
export function EndAccessDialog({ title, verb, effect, tokens, send, onClose }: EndAccessDialogProps) {
  const text = useText();
  async function submit({ revoked = [] }: { revoked?: string[] }) {
    // Revoke first, because the account may be the caller's own.
    for (const { name } of tokens) if (revoked.includes(name)) await post("/tokens/revoke", { name });
    await send();
  }
  const options = tokens.map(({ name, trigger, user, queues }) => {
    const scope = trigger ?? user ?? queues.join(", ");
    return { value: name, label: `${text.revoke(name)}${scope && ` (${scope})`}` };
  });
  return (
    <FormDialog danger {...{ title, verb, submit, onClose }}>
      <div className="stack">
        {effect}
        {tokens.length > 0 && (
          <>
            <Alert type="warning" showIcon title={text.stay} />
            <Form.Item name="revoked" noStyle>
              <Checkbox.Group className="stack" options={options} />
            </Form.Item>
          </>
        )}
      </div>
    </FormDialog>
  );
}
