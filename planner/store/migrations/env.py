"""Alembic's entry point. It runs in the store's own transaction, so that processes that start together take turns."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], render_as_batch=True)
context.run_migrations()
