import { Alert, Button, Skeleton } from "antd";
import type { ReactNode } from "react";
import { hasStatus } from "@/api/errors";
import { useCommonText } from "../i18n/text";

export interface QueryState<T> {
  data: T | undefined;
  error: Error | null;
  refetch: () => unknown;
}

/** Shows a query's data, error or loading state. Loaded data stays visible while the connection is lost. */
export function QueryResult<T>({ query, children }: { query: QueryState<T>; children: (data: T) => ReactNode }) {
  const text = useCommonText();
  const isRefused = hasStatus(query.error, 400, 403, 404);
  if (query.data !== undefined && !isRefused) return children(query.data);
  if (query.error) {
    const again = <Button onClick={() => query.refetch()}>{text.retry}</Button>;
    return <ErrorAlert error={query.error} title={text.notLoaded} action={again} />;
  }
  return <Loading />;
}

export function ErrorAlert({ error, title, action }: { error: Error; title?: string; action?: ReactNode }) {
  const text = useCommonText();
  const isSilent = hasStatus(error, 0);
  return (
    <Alert
      type="error"
      showIcon
      title={isSilent ? text.unanswered : (title ?? text.refused)}
      description={isSilent ? undefined : <span className="lines">{error.message}</span>}
      action={action}
    />
  );
}

export type PagedQuery = { hasNextPage: boolean; isFetchingNextPage: boolean; fetchNextPage(): unknown };

/** The "Show more" button of a list from `usePages`. */
export function LoadMore({ query }: { query: PagedQuery }) {
  const text = useCommonText();
  return (
    query.hasNextPage && (
      <Button className="more" loading={query.isFetchingNextPage} onClick={() => query.fetchNextPage()}>
        {text.more}
      </Button>
    )
  );
}

export function Loading() {
  return (
    <div role="status" aria-busy aria-label={useCommonText().loading}>
      <Skeleton active title={false} />
    </div>
  );
}

/** Replaces an empty list. Say why it is empty, and what to do. */
export function EmptyState({ children }: { children: ReactNode }) {
  return <p className="empty-state">{children}</p>;
}
