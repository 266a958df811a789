"""Jobs in PostgreSQL, for servers on several machines that mount one data folder."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Engine, create_engine, event, func, insert, make_url, select
from sqlalchemy.exc import ArgumentError, DBAPIError

from ...models.errors import InputError
from ..schemas.common import new_id
from .database import migrate
from .tables import DataFolderRow

# A machine that vanishes closes no connection. These make each side give up within half a minute,
# and the database then frees that machine's locks.
_CLIENT = {"connect_timeout": "10", "tcp_user_timeout": "30000", "keepalives_idle": "10"}
_SERVER = "SET tcp_keepalives_idle=10; SET tcp_keepalives_interval=5; SET tcp_keepalives_count=3"


def open_postgres(address: str, jobs_folder: Path) -> Engine:
    """Servers that start together take turns, and all but the first find the tables there."""
    try:
        url = make_url(address).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):  # whose text may quote the password
        raise InputError("--database-url can't be read as a URL.", code="bad_database") from None
    url = url.set(query={**_CLIENT, **url.query, "client_encoding": "utf8"})
    try:
        engine = create_engine(url, pool_pre_ping=True, json_serializer=_strict_json)
    except ImportError as error:
        raise InputError("--database-url needs the extra: viscot-server[postgres].") from error
    event.listen(engine, "connect", _keep_alive)
    name = f"The job database {url.database}"  # the address may hold a password
    try:
        with engine.begin() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(_lock_number("viscot schema"))))
            migrate(connection, name, "--database-url")
            _pair(connection, jobs_folder, name)
    except BaseException as error:
        engine.dispose()
        if isinstance(error, DBAPIError):
            reason = " ".join(str(error.orig).split())
            raise InputError(f"{name} can't be opened: {reason}", code="bad_database") from error
        raise
    return engine


@contextmanager
def advisory_lock(engine: Engine, name: str) -> Iterator[bool]:
    """Whether it was free. The database lets go of it when this process's connection ends."""
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        held = bool(connection.scalar(select(func.pg_try_advisory_lock(_lock_number(name)))))
        try:
            yield held
        finally:
            try:
                if held:
                    connection.execute(select(func.pg_advisory_unlock(_lock_number(name))))
            except DBAPIError:
                connection.invalidate()


def _lock_number(name: str) -> Any:
    return func.hashtextextended(name, 0)


def _keep_alive(connection: Any, _: object) -> None:
    connection.execute(_SERVER)
    connection.commit()


def _strict_json(value: object) -> str:
    """PostgreSQL refuses NaN and Infinity. A reply would show them as null anyway."""
    return json.dumps(json.loads(json.dumps(value), parse_constant=lambda _: None))


def _pair(connection: Connection, jobs_folder: Path, name: str) -> None:
    """A server that lacks the shared folder would claim jobs whose files it can't see."""
    marker = jobs_folder / "id"
    here = marker.read_text() if marker.exists() else None
    if (expected := connection.scalar(select(DataFolderRow.id))) is None:
        if not here:
            jobs_folder.mkdir(parents=True, exist_ok=True)
            marker.write_text(here := new_id("folder"))
        connection.execute(insert(DataFolderRow).values(id=here))
    elif here != expected:
        raise InputError(
            f"{name} belongs to another data folder than {jobs_folder.parent}. Mount the shared "
            "folder as --data-dir, or use an empty database.",
            code="bad_data_dir",
        )
