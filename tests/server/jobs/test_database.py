import sqlite3
from contextlib import closing

from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from click.testing import CliRunner

from viscot.clients.cli import main
from viscot.server.jobs.database import open_database
from viscot.server.jobs.tables import Table


def test_the_migrations_give_the_tables_that_the_code_expects(tmp_path):
    with open_database(tmp_path / "50% of ?" / "jobs.sqlite").connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_a_data_folder_from_a_newer_release_is_refused_and_left_alone(tmp_path):
    open_database(path := tmp_path / "jobs.sqlite").dispose()
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    before = path.read_bytes()
    for command in ("serve", "jobs"):
        result = CliRunner().invoke(main, [command, "--data-dir", str(tmp_path)])
        assert result.exit_code == 1 and "newer viscot-server" in result.stderr
    assert path.read_bytes() == before


def test_a_damaged_database_is_named(tmp_path):
    (tmp_path / "jobs.sqlite").write_text("not a database, " * 100)
    result = CliRunner().invoke(main, ["jobs", "--data-dir", str(tmp_path)])
    assert result.exit_code == 1 and "jobs.sqlite can't be opened" in result.stderr
