"""The record of background work.

Each stage of a job is run under a ticket, and every change names its ticket. A job that is taken from a silent worker
gets a new one, so if that worker wakes up, nothing that it says about the job counts.
"""

import time
import uuid
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from ...schemas.stored import Job, JobStatus, Stage
from .database import Database
from .errors import Busy, Conflict, NotFound
from .mappings import no_mapping
from .paging import newest_first
from .tables import jobs, mappings


class Ticket(NamedTuple):
    """The right to run one stage of a job."""

    ticket: str
    id: str
    stage: Stage
    status: JobStatus
    mapping: str | None
    cancelling: bool
    beats: int
    restarts: int


_TICKET_COLUMNS = [jobs.c[name] for name in Ticket._fields]
_JOBS = select(*(jobs.c[name] for name in Job.model_fields))
_ONE = _JOBS.where(jobs.c.id == bindparam("wanted"))
_HELD = jobs.c.ticket == bindparam("held")
_CHANGE = update(jobs).where(_HELD).returning(*_TICKET_COLUMNS)
_WANTED = select(jobs.c.id).where(_HELD, ~jobs.c.cancelling)
_ALIKE = select(jobs.c.id).where(jobs.c.key == bindparam("wanted"))
_WAITING = select(func.count()).where(jobs.c.status == "queued", jobs.c.stage == bindparam("wanted"))
_UNFINISHED = select(*_TICKET_COLUMNS).where(jobs.c.finished_s.is_(None)).order_by(jobs.c.created_s)
_INSERT = insert(jobs).returning(*_TICKET_COLUMNS)
_NAME_IN_MAPPING = update(mappings).where(mappings.c.id == bindparam("wanted"))


class Jobs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def start(
        self, key: str, stage: Stage, *, most_waiting: int, mapping: str | None, request: str | None, running: bool
    ) -> tuple[str, Ticket | None]:
        """A new job's id and first ticket, or the id of an unfinished job that has the same key."""
        id, status = uuid.uuid4().hex, "running" if running else "queued"
        row = {"id": id, "key": key, "ticket": id, "stage": stage, "status": status, "created_s": time.time()}
        with self._database.write() as connection:
            if alike := connection.scalar(_ALIKE, {"wanted": key}):
                return alike, None
            if not running and (connection.scalar(_WAITING, {"wanted": stage}) or 0) >= most_waiting:
                raise Busy(f"the queue for {stage} is at its limit of {most_waiting:,} jobs. Try again later.")
            if mapping and not connection.execute(_NAME_IN_MAPPING, {"wanted": mapping, "job": id}).rowcount:
                raise no_mapping(mapping)
            return id, Ticket(*connection.execute(_INSERT, row | {"mapping": mapping, "request": request}).one())

    def claim(self, ticket: str) -> Ticket | None:
        """Takes a queued stage. Of several who try, one succeeds."""
        with self._database.write() as connection:
            return _changed(connection, _CHANGE.where(jobs.c.status == "queued"), held=ticket, status="running")

    def is_wanted(self, ticket: str) -> bool:
        """False once the job is cancelled, deleted or given to another."""
        return bool(self._database.rows(_WANTED, held=ticket))

    def beat(self, ticket: str) -> None:
        self._change(ticket, _CHANGE.values(beats=jobs.c.beats + 1))

    def report(self, ticket: str, progress: float, message: str) -> None:
        self._change(ticket, progress=progress, message=message)

    def advance(self, ticket: str, stage: Stage, *, running: bool) -> Ticket | None:
        fresh = {"ticket": uuid.uuid4().hex, "progress": 0, "message": ""}
        return self._change(ticket, stage=stage, status="running" if running else "queued", **fresh)

    def reissue(self, ticket: Ticket) -> Ticket | None:
        """Queues the stage again, under a new ticket."""
        restarts = ticket.restarts + (ticket.status == "running")
        unchanged = _CHANGE.where(jobs.c.status == ticket.status)
        return self._change(ticket.ticket, unchanged, ticket=uuid.uuid4().hex, status="queued", restarts=restarts)

    def finish(self, ticket: str, status: JobStatus, *, error: str | None = None, variant: str | None = None) -> bool:
        """False if the ticket is no longer good."""
        ended = {"key": None, "ticket": None, "message": "", "finished_s": time.time()}
        progress = {"progress": 1} if status == "done" else {}
        return self._change(ticket, status=status, error=error, variant=variant, **ended, **progress) is not None

    def cancel(self, id: str) -> Ticket | None:
        """Asks whoever runs the job to stop. None if it has finished already."""
        unfinished = update(jobs).where(jobs.c.id == id, jobs.c.finished_s.is_(None)).returning(*_TICKET_COLUMNS)
        with self._database.write() as connection:
            return _changed(connection, unfinished, cancelling=True, key=None)

    def get(self, id: str) -> Job:
        for row in self._database.rows(_ONE, wanted=id):
            return Job(**row._asdict())
        raise NotFound("", f"there is no job '{id}'. Check the id.")

    def request(self, id: str) -> str:
        """What a job without a mapping was asked to make, as JSON."""
        return self._database.rows(select(jobs.c.request).where(jobs.c.id == id))[0].request

    def page(self, after: str = "", limit: int | None = None, status: JobStatus | None = None) -> list[Job]:
        wanted = newest_first(_JOBS.where(jobs.c.status == status) if status else _JOBS, jobs, after, limit)
        return [Job(**row._asdict()) for row in self._database.rows(wanted)]

    def unfinished(self) -> list[Ticket]:
        """Oldest first."""
        return [Ticket(*row) for row in self._database.rows(_UNFINISHED)]

    def delete(self, id: str) -> None:
        if not (job := self.get(id)).finished:
            raise Conflict("", "this job has not finished. Cancel it first.")
        with self._database.write() as connection:
            connection.execute(delete(jobs).where(jobs.c.id == id))
            connection.execute(_NAME_IN_MAPPING.where(mappings.c.job == id), {"wanted": job.mapping, "job": None})

    def _change(self, held: str, statement: Any = _CHANGE, **values: Any) -> Ticket | None:
        with self._database.write() as connection:
            return _changed(connection, statement, held=held, **values)


def _changed(connection: Connection, statement: Any, **parameters: Any) -> Ticket | None:
    row = connection.execute(statement, parameters).first()
    return Ticket(*row) if row else None
