"""A real PostgreSQL on loopback, for the length of a block."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest

USER = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Postgres:
    def __init__(self, folder):
        self._folder, self._port = folder, free_port()

    def run(self, program, *arguments):
        debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))
        if not (
            path := shutil.which(program, path=os.pathsep.join([*os.get_exec_path(), *debian]))
        ):
            pytest.fail(f"These tests need PostgreSQL's {program} on PATH.")
        command = [path, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=USER, cwd=self._folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        options = f"-h 127.0.0.1 -p {self._port} -k {self._folder} -F"
        self.run("pg_ctl", "start", "-t", "300", "-l", self._folder / "log", "-o", options)

    def stop(self):
        self.run("pg_ctl", "stop", "-t", "300", "-m", "fast")

    def url(self, database="postgres"):
        return f"postgresql://viscot:hunter2@127.0.0.1:{self._port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        query(self.url(), f"CREATE DATABASE {name}")
        return self.url(name)


def query(url, statement, *values):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def running_postgres():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to other users
        if USER:
            shutil.chown(folder, USER)
        postgres = Postgres(Path(folder))
        postgres.run("initdb", "-U", "viscot", "-A", "trust", "-E", "UTF8", "--no-sync")
        postgres.start()
        try:
            yield postgres
        finally:
            postgres.stop()
