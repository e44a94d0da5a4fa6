import { useEffect, useState } from "react";
import { Navigate, Outlet, useLocation } from "react-router";
import { useCurrentUser } from "../session";

/** A page that is come to with no filters gets those that it last had in this tab. */
export function RememberFilters() {
  const { pathname, search } = useLocation();
  const key = `dawnline.filters ${useCurrentUser().user} ${pathname}`;
  const [toRestore, setToRestore] = useState(() => (search ? "" : (sessionStorage.getItem(key) ?? "")));
  if (toRestore && search) setToRestore("");
  useEffect(() => {
    if (!toRestore) sessionStorage.setItem(key, search);
  }, [key, toRestore, search]);
  return toRestore ? <Navigate to={{ search: toRestore }} replace /> : <Outlet />;
}
