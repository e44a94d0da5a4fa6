"""Routes for drafts, which are the server's copies of a project's files."""

from dawnline.actions.editor import publish_drafts
from dawnline.actions.publishing import drafts
from dawnline.server.api.routing import ActionRouter

router = ActionRouter(tags=["drafts"])
router.add_get("/drafts", drafts.list_drafts, "List the drafts of a space.")
router.add_get("/draft", drafts.read_draft, "Get the content of a draft.")
router.add_post("/drafts", drafts.save_draft, "Save a draft. It has no effect on runs until it is published.")
router.add_post("/drafts/publish", publish_drafts.publish_drafts, "Publish drafts.")
router.add_post(
    "/drafts/pulled", drafts.note_pulled, "Mark edits as pulled. Returns the drafts that changed meanwhile."
)
