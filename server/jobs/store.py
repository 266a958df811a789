"""Every query about jobs. Each method is one transaction, and blocks.

A write names the status that it expects. So whoever cancels a job, in this process or another,
nothing that its run does afterwards counts.
"""

import time
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from sqlalchemy import delete, select, tuple_, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session, sessionmaker

from ...models.errors import NotFound
from ..schemas.jobs import Status
from .database import open_database
from .tables import JobRow, RecordRow

_RECORDS_AT_ONCE = 200


class Store:
    def __init__(self, path: Path) -> None:
        self._engine = open_database(path)
        self._transaction = sessionmaker(self._engine, expire_on_commit=False).begin

    def close(self) -> None:
        self._engine.dispose()

    def add(self, job: JobRow) -> bool:
        """False if another job has taken its idempotency key."""
        job.created_at = time.time()
        try:
            with self._transaction() as session:
                session.add(job)
        except IntegrityError:
            return False
        return True

    def get(self, job_id: str) -> JobRow:
        with self._transaction() as session:
            if job := session.get(JobRow, job_id):
                return job
        raise NotFound(f"There is no job {job_id[:80]!r}.", code="job_not_found")

    def with_key(self, idempotency_key: str) -> JobRow | None:
        with self._transaction() as session:
            return session.scalar(select(JobRow).filter_by(idempotency_key=idempotency_key))

    def newest(self, limit: int, after: JobRow | None, status: Status | None) -> list[JobRow]:
        query = select(JobRow).order_by(JobRow.created_at.desc(), JobRow.id.desc()).limit(limit)
        if after:
            query = query.where(tuple_(JobRow.created_at, JobRow.id) < (after.created_at, after.id))
        with self._transaction() as session:
            return list(session.scalars(query.filter_by(status=status) if status else query))

    def ids(self, **columns: Any) -> list[str]:
        """Of the jobs that have these values, oldest first."""
        with self._transaction() as session:
            query = select(JobRow.id).filter_by(**columns).order_by(JobRow.created_at)
            return list(session.scalars(query))

    def change(self, job_id: str, expected: Collection[Status], **columns: Any) -> bool:
        """False, with nothing changed, if the job's status is not one of those `expected`."""
        with self._transaction() as session:
            return _change(session, job_id, expected, **columns)

    def end(
        self, job_id: str, expected: Collection[Status], status: Status, **columns: Any
    ) -> bool:
        columns |= {"stage": "ended", "seconds_left": None, "finished_at": time.time()}
        with self._transaction() as session:
            if not _change(session, job_id, expected, status=status, **columns):
                return False
            if status == "succeeded":  # its files hold them now
                session.execute(delete(RecordRow).filter_by(job_id=job_id))
            return True

    def enqueue(self, job_id: str, expected: Collection[Status], **columns: Any) -> bool:
        """Its next run gives anew whichever warnings still hold."""
        columns |= {"stage": "waiting", "seconds_left": None, "error": None, "finished_at": None}
        return self.change(job_id, expected, status="queued", warnings=[], **columns)

    def remove(self, job_id: str) -> None:
        with self._transaction() as session:
            session.execute(delete(RecordRow).filter_by(job_id=job_id))
            session.execute(delete(JobRow).filter_by(id=job_id))

    def save(self, record: RecordRow, seconds_left: float) -> None:
        """The record and the count of them change together."""
        columns = {"done": JobRow.done + 1, "seconds_left": seconds_left, "crashes": 0}
        with self._transaction() as session:
            if _change(session, record.job_id, ["running"], **columns):
                session.add(record)

    def align(self, job_id: str, positions: Mapping[str, int]) -> set[str]:
        """Keep the records of today's items, at today's positions. Returns their keys."""
        with self._transaction() as session:
            query = select(RecordRow.key, RecordRow.position).filter_by(job_id=job_id)
            stored = session.execute(query).all()
            for key, position in stored:
                if key not in positions:
                    session.execute(delete(RecordRow).filter_by(job_id=job_id, key=key))
                elif position != positions[key]:
                    moved = update(RecordRow).filter_by(job_id=job_id, key=key)
                    session.execute(moved.values(position=positions[key]))
            kept = {key for key, _ in stored if key in positions}
            session.execute(update(JobRow).filter_by(id=job_id).values(done=len(kept)))
            return kept

    def records(self, job_id: str) -> Iterator[str]:
        """In order, a few at a time, with no transaction held open between."""
        query = select(RecordRow.position, RecordRow.body).filter_by(job_id=job_id)
        query, last = query.order_by(RecordRow.position).limit(_RECORDS_AT_ONCE), -1
        while True:
            with self._transaction() as session:
                rows = session.execute(query.where(RecordRow.position > last)).all()
            if not rows:
                return
            yield from (body for _, body in rows)
            last = rows[-1].position


def _change(session: Session, job_id: str, expected: Collection[Status], **columns: Any) -> bool:
    matching = update(JobRow).where(JobRow.id == job_id, JobRow.status.in_(expected))
    return session.connection().execute(matching.values(**columns)).rowcount == 1
