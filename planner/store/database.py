"""Connections and transactions, which behave alike on SQLite and PostgreSQL."""

import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Executable, Row, Select, Table, create_engine, event, inspect, make_url, text
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, DatabaseError, DataError, OperationalError

from ...schemas import InputError
from .errors import StoreFull, StoreUnavailable
from .settings import Settings
from .tables import REVISION, metadata

BUSY_TIMEOUT_S = 60
POSTGRES_DISK_FULL = "53100"
# The timeout takes the lock back from a writer that hangs, or is cut off, while it holds it.
POSTGRES_BEGIN = f"""BEGIN; SET LOCAL idle_in_transaction_session_timeout = '20s';
    SELECT pg_advisory_xact_lock({int.from_bytes(b"fatbit")})"""
# Some builds overwrite all that is deleted, by way of the log. A full disk has no room for that.
SQLITE_PRAGMAS = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON; PRAGMA secure_delete=FAST"
SQLITE_OPTIONS: dict[str, Any] = {"connect_args": {"timeout": BUSY_TIMEOUT_S}, "max_overflow": -1}
POSTGRES_OPTIONS: dict[str, Any] = {
    "connect_args": {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 30_000},
    "pool_pre_ping": True,
}


class _Undo(Exception):
    pass


class Database:
    """Writers take turns, so a transaction may check and then act. Readers never wait."""

    def __init__(self, settings: Settings) -> None:
        self.url = _url_of(settings)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self._writing: ContextVar[Connection | None] = ContextVar("writing", default=None)
        # A read is one statement, and needs no transaction; `write` begins its own.
        options = SQLITE_OPTIONS if self.is_sqlite else POSTGRES_OPTIONS
        self.engine = create_engine(self.url, isolation_level="AUTOCOMMIT", **options)
        event.listen(self.engine, "handle_error", _explain)
        if self.is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)
        try:
            self._bring_up_to_date()
        except DatabaseError as error:
            raise InputError(str(self.url), f"this is not a usable database: {error.orig}.") from error

    def rows(self, statement: Executable, **parameters: Any) -> list[Row]:
        with nullcontext(outer) if (outer := self._writing.get()) else self.engine.connect() as connection:
            return list(connection.execute(statement, parameters))

    def look_up(self, statement: Select, **parameters: str) -> Sequence[Any] | None:
        """One row of text and numbers, by its key. SQLAlchemy would take several times as long over it as SQLite."""
        if not self.is_sqlite or self._writing.get():
            return next(iter(self.rows(statement, **parameters)), None)
        with closing(self.engine.raw_connection()) as connection, closing(connection.cursor()) as cursor:
            cursor.execute(_as_text(statement), parameters)
            return cursor.fetchone()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction. Whatever this thread reads or writes meanwhile joins it."""
        if outer := self._writing.get():
            yield outer
            return
        with self.engine.connect() as connection:  # Leaving it rolls back whatever was not committed.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if self.is_sqlite else POSTGRES_BEGIN)
            token = self._writing.set(connection)
            try:
                yield connection
            finally:
                self._writing.reset(token)
            connection.exec_driver_sql("COMMIT")

    @contextmanager
    def trial(self) -> Iterator[None]:
        """A transaction that is always rolled back."""
        with suppress(_Undo), self.write():
            yield
            raise _Undo

    def insert(self, table: Table) -> Any:
        """An INSERT that has the `on_conflict_` methods."""
        if self.is_sqlite:
            from sqlalchemy.dialects.sqlite import insert
        else:
            from sqlalchemy.dialects.postgresql import insert
        return insert(table)

    def _bring_up_to_date(self) -> None:
        with self.engine.connect() as connection:
            if _revision(connection) == REVISION:
                return
        with self.write() as connection:
            found = _revision(connection)
            if found is None:
                metadata.create_all(connection)
                connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)"))
                connection.execute(text("INSERT INTO alembic_version VALUES (:revision)"), {"revision": REVISION})
            elif found > REVISION:
                raise InputError(
                    str(self.url), "a newer fatbit wrote this data. Upgrade fatbit, or use another folder."
                )
            elif found < REVISION:
                migrate(connection)


def migrate(connection: Connection) -> None:
    from alembic import command, config  # Slow to import, and seldom needed.

    setup = config.Config(attributes={"connection": connection})
    setup.set_main_option("script_location", str(Path(__file__).with_name("migrations")).replace("%", "%%"))
    command.upgrade(setup, "head")


@cache
def _as_text(statement: Select) -> str:
    return str(statement)  # Plain SQL with named parameters, which SQLite takes as it is.


def _url_of(settings: Settings) -> URL:
    if not settings.database_url:
        return URL.create("sqlite", database=str(settings.data_dir.resolve() / "fatbit.sqlite"))
    try:
        url = make_url(settings.database_url)
    except (ArgumentError, ValueError):
        url = URL.create("")
    if url.get_backend_name() in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InputError("FATBIT_DATABASE_URL", "write postgresql://USER:PASSWORD@HOST/DATABASE or sqlite:///FILE.")


def _revision(connection: Connection) -> str | None:
    if inspect(connection).has_table("alembic_version"):
        return connection.scalar(text("SELECT version_num FROM alembic_version"))
    return None


def _configure_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    deadline = time.monotonic() + BUSY_TIMEOUT_S
    while True:
        try:
            connection.executescript(SQLITE_PRAGMAS)
            return
        except sqlite3.OperationalError as error:  # SQLite does not wait when two turn a new file to WAL at once.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)


def _explain(context: ExceptionContext) -> None:
    cause = context.original_exception
    if getattr(cause, "sqlite_errorname", "") == "SQLITE_FULL" or getattr(cause, "sqlstate", "") == POSTGRES_DISK_FULL:
        raise StoreFull from cause
    if context.is_disconnect or isinstance(context.sqlalchemy_exception, OperationalError):
        raise StoreUnavailable(f"the database cannot be used: {' '.join(str(cause).split())}") from cause
    if isinstance(context.sqlalchemy_exception, DataError):  # Such as a NUL in a name, on PostgreSQL.
        raise InputError("", f"the database cannot hold this: {cause}. Change it.") from cause
