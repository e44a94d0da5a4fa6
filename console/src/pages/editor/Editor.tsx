import { Navigate, useParams } from "react-router";
import { useGet } from "@/api/queries";
import { defineText } from "@/shared/i18n/text";
import { links } from "@/shared/links";
import { useSpace } from "@/shared/session";
import { Page } from "@/shared/ui/Page";
import { EmptyState, QueryResult } from "@/shared/ui/QueryResult";
import { useUrlParams } from "@/shared/useUrlParams";
import { UnsavedDrafts } from "./drafts/SaveStatus";
import { OpenFile } from "./files/OpenFile";
import { Overview } from "./Overview";
import { ProjectContext, useProjectQuery } from "./project";
import { NewSpaceButton } from "./tree/NewSpace";
import { ResourceTree } from "./tree/ResourceTree";
import "./editor.css";

const useText = defineText({
  title: ["Editor", "开发"],
  noSpace: ["There is no space yet.", "还没有作业空间。"],
});

export default function Editor() {
  const { space } = useParams();
  return space ? <Workspace key={space} space={space} /> : <FirstSpace />;
}

function FirstSpace() {
  const [text, chosen, spaces] = [useText(), useSpace(), useGet("/spaces")];
  const space = chosen ?? spaces.data?.[0]?.name;
  if (space) return <Navigate to={links.editor(space)} replace />;
  return (
    <Page title={text.title}>
      <QueryResult query={spaces}>
        {() => (
          <EmptyState>
            {text.noSpace} <NewSpaceButton />
          </EmptyState>
        )}
      </QueryResult>
    </Page>
  );
}

function Workspace({ space }: { space: string }) {
  const path = useUrlParams()[0].get("path");
  return (
    <div className="editor">
      <QueryResult query={useProjectQuery(space)}>
        {(project) => (
          <ProjectContext value={project}>
            <ResourceTree open={path} />
            {path ? <OpenFile key={path} path={path} /> : <Overview />}
            <UnsavedDrafts space={space} />
          </ProjectContext>
        )}
      </QueryResult>
    </div>
  );
}
