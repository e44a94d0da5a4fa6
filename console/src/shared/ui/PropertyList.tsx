import type { ReactNode } from "react";

export type Property = [name: string, value: ReactNode];

/** A list of names and values. Properties without a value are left out. */
export function PropertyList({ items, className = "properties" }: { items: Property[]; className?: string }) {
  return (
    <dl className={className}>
      {items
        .filter(([, value]) => value || value === 0)
        .map(([name, value]) => (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}
