import { useEffect, type ReactNode } from "react";

interface PageProps {
  title: string;
  /** Links to the parent pages, before the title. */
  breadcrumb?: ReactNode;
  /** Status tags, after the title. */
  tags?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, breadcrumb, tags, actions, children }: PageProps) {
  useEffect(() => {
    document.title = `${title} · Dawnline`;
  }, [title]);
  return (
    <div className="page">
      <div className="page-head">
        {breadcrumb && <span className="breadcrumb">{breadcrumb} /</span>}
        <h1>{title}</h1>
        {tags}
        <div className="toolbar end">{actions}</div>
      </div>
      {children}
    </div>
  );
}

export function Panel({ title, extra, children }: { title?: string; extra?: ReactNode; children: ReactNode }) {
  return (
    <section className="panel">
      {title && (
        <div className="panel-head">
          <h2>{title}</h2>
          <div className="toolbar end">{extra}</div>
        </div>
      )}
      {children}
    </section>
  );
}
