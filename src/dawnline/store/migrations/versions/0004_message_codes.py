"""The code and arguments of stored notes, messages and errors, beside the English text."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("plan_item", sa.Column("note_code", sa.Text()))
    op.add_column("attempt", sa.Column("message_code", sa.Text()))
    op.add_column("alert", sa.Column("error_code", sa.Text()))
    op.add_column("stream", sa.Column("no_state_code", sa.Text()))
    op.add_column("stream_job", sa.Column("message_code", sa.Text()))
