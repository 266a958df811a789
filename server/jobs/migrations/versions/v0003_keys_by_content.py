"""No table changes: this keeps version 0.1.0 out, which would delete records with today's keys."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    """A job's records are given their new keys when it next runs. See first_keys.py."""
