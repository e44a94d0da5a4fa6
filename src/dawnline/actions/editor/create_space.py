"""Creates a space that has no project on disk."""

from dawnline.actions.common.app_context import AppContext
from dawnline.actions.common.requests import ApiRequest
from dawnline.actions.publishing.publish import Publication, PublishResult, ServerEdit, publish
from dawnline.errors import InputError
from dawnline.messages import Message
from dawnline.model.definitions.space import Space
from dawnline.model.fields import Name, ZoneName
from dawnline.model.yaml_nodes import SourceFile
from dawnline.project.root import SPACE_FILE
from dawnline.project.yaml.patch import rewrite
from dawnline.store.queries import reads


class NewSpace(ApiRequest):
    name: Name
    timezone: ZoneName = "UTC"


def create_space(app: AppContext, request: NewSpace) -> PublishResult:
    """The space's tasks run in the parent folder of the server's home, until a project is applied to it."""
    app.caller.require_admin("new_space")
    with app.database.connect() as connection:
        if request.name in reads.spaces(connection):
            raise InputError(Message("editor.space_exists", name=request.name))
    content = rewrite(SourceFile(SPACE_FILE, ""), {"space": request.name, "timezone": request.timezone}).encode()
    publication = Publication.model_construct(
        space=Space(name=request.name, timezone=request.timezone, workdir=str(app.home.root.parent)),
        workflows={},
    )
    # No project has this file yet, so it counts as an edit on the server, which `apply` replaces only with --force.
    return publish(app, publication, ServerEdit(SPACE_FILE, content, None, {}, "save_draft", {"path": SPACE_FILE}))
