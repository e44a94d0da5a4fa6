import { useEffect, useEffectEvent, useState, type RefObject } from "react";

/** Returns `value` once it has not changed for `delayMs`, and until then the value before it. */
export function useDebounced<T>(value: T, delayMs: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), delayMs);
    return () => clearTimeout(timer);
  }, [value, delayMs]);
  return settled;
}

/** Calls `onResize` when the element is first laid out, and whenever its size changes. */
export function useResize(element: RefObject<HTMLElement | null>, onResize: (size: DOMRectReadOnly) => unknown) {
  const notify = useEffectEvent(onResize);
  useEffect(() => {
    const observer = new ResizeObserver(([entry]) => entry && notify(entry.contentRect));
    observer.observe(element.current as HTMLElement);
    return () => observer.disconnect();
  }, [element]);
}
