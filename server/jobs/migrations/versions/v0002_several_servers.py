"""Which server holds a job, and which data folder a database belongs to."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("holder", sa.String(64)))
    op.create_table("data_folder", sa.Column("id", sa.String(64), primary_key=True))
