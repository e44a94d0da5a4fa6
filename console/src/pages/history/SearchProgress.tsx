import { Button } from "antd";
import dayjs from "dayjs";
import { useHistoryText } from "./text";
import type { Route, Search } from "./useSearch";

/** Says whether the list is complete. If not, shows how far the search has got and a button to continue. */
export function SearchProgress<R extends Route>({ search, ascending }: { search: Search<R>; ascending: boolean }) {
  const text = useHistoryText();
  const { isUnfinished, isSorted, isCut, isBusy, reached, more } = search;
  const upTo = ascending && !isSorted ? text.upTo : text.backTo;
  const sentences = isUnfinished
    ? [reached && upTo(dayjs(reached).format("YYYY-MM-DD HH:mm Z")), isSorted && text.sortedSoFar]
    : isCut
      ? [text.firstOnly(search.query.data?.length ?? 0), !more && text.narrow]
      : [!more && text.all];
  return (
    <div className="toolbar search-progress">
      <span className="muted" role="status">
        {sentences.filter(Boolean).join(" ")}
      </span>
      {isUnfinished ? (
        <Button loading={isBusy} onClick={search.searchFurther}>
          {isBusy ? text.searching : text.goOn}
        </Button>
      ) : (
        more && <Button onClick={more}>{text.more}</Button>
      )}
    </div>
  );
}
