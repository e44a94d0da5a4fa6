import { AutoComplete, type AutoCompleteProps } from "antd";
import { useGet } from "@/api/queries";
import { useCurrentUser } from "@/shared/session";

export const USER_FIELD_CODES = {
  user: ["access.no_user", "access.built_in_user", "access.already_member", "access.already_granted"],
};

/** Suggests user names to a server administrator. Other users may not list users, so they type the full name. */
export function UserInput(props: AutoCompleteProps) {
  const users = useGet("/users", undefined, { enabled: useCurrentUser().is_admin }).data ?? [];
  const typed = String(props.value ?? "").toLowerCase();
  const near = users.filter(({ name }) => name.includes(typed) && name !== typed);
  return <AutoComplete {...props} options={near.map(({ name }) => ({ value: name }))} />;
}
