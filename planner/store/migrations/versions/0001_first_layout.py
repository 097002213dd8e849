"""The first layout. A new database is made straight from `tables.py`, so there is nothing before this to change."""

revision = "0001"
down_revision = None


def upgrade() -> None:
    """Later revisions start from here."""
