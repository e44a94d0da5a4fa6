"""Alembic's entry point. The connection, and so the transaction, is the caller's."""

from alembic import context

from dawnline.store.schema.tables import VERSION_TABLE, metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
    version_table=VERSION_TABLE,
)
context.run_migrations()
