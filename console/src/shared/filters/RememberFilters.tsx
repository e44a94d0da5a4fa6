import { useEffect, useState } from "react";
import { Navigate, Outlet, useLocation } from "react-router";
import { useCurrentUser } from "../session";

/** Restores a page's last filters in this browser tab when the page is opened without filters. */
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
