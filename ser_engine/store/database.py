"""Short transactions under a file lock, since DuckDB lets only one process at a time open a file for writing."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ser_engine.errors import DatabaseBusyError, StoreError
from ser_engine.files import replacing
from ser_engine.store import schema

if TYPE_CHECKING:
    import pandas as pd

_CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    # So that the older DuckDB in someone's notebook or R session can open the file.
    "storage_compatibility_version": "v1.2.0",
}
_HELD = re.compile("Could not set lock|another process|already open in|different configuration")
_HOLDER = re.compile(r"(?:held in|already open in)\s+(.*?\))")


class Transaction:
    def __init__(self, connection: Any):
        self._connection = connection

    def execute(self, sql: str, *parameters: Any) -> None:
        self._connection.execute(sql, parameters or None)

    def rows(self, sql: str, *parameters: Any) -> list[dict[str, Any]]:
        result = self._connection.execute(sql, parameters or None)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def frame(self, sql: str, *parameters: Any) -> "pd.DataFrame":
        return self._connection.execute(sql, parameters or None).df()

    def arrow(self, sql: str) -> Any:
        return self._connection.sql(sql).to_arrow_table()

    def insert(self, table: str, rows: "pd.DataFrame | Sequence[dict[str, Any]]") -> None:
        import pyarrow as pa

        if not len(rows):
            return
        is_list = isinstance(rows, Sequence)
        self._connection.register(
            "incoming",
            pa.Table.from_pylist(rows) if is_list else pa.Table.from_pandas(rows, preserve_index=False, nthreads=1),
        )
        self._connection.execute(f"INSERT INTO {table} BY NAME SELECT * FROM incoming")
        self._connection.unregister("incoming")


class Database:
    def __init__(self, path: Path, lock: Path):
        self.path = path
        self._lock = lock
        self._checked = False

    @contextmanager
    def transaction(self, write: bool = False) -> Iterator[Transaction]:
        """The connection is never kept: while it is open, no other process can write."""
        import duckdb
        from filelock import FileLock

        self._lock.parent.mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(self._lock, poll_interval=0.01):
                if not self.path.exists():
                    with replacing(self.path) as fresh:
                        _migrate(fresh, 0)
                # Read-only first, so that a database from a newer version is never touched.
                if not (write and self._checked):
                    with _connect(self.path, write=False) as transaction:
                        version = self._version(transaction)
                        if not write and version == len(schema.MIGRATIONS):
                            self._checked = True
                            yield transaction
                            return
                    _migrate(self.path, version)
                with _connect(self.path, write) as transaction:
                    self._version(transaction)
                    yield transaction
        except duckdb.Error as error:
            if _HELD.search(str(error)):
                holder = named[1] if (named := _HOLDER.search(str(error))) else "another program or connection"
                raise DatabaseBusyError(f"{self.path.name} is open in {holder}. Close it there to go on.") from None
            raise StoreError(f"{self.path} can't be used: {error}") from None

    def _version(self, transaction: Transaction) -> int:
        version = int(transaction.rows("SELECT value FROM meta WHERE key = 'schema_version'")[0]["value"])
        if version > len(schema.MIGRATIONS):
            raise StoreError(
                f"{self.path} was written by a newer version of the workbench (schema {version}; this one reads "
                f"{len(schema.MIGRATIONS)}). It was left untouched. Upgrade the workbench to open it."
            )
        return version


@contextmanager
def _connect(path: Path, write: bool) -> Iterator[Transaction]:
    import duckdb

    # Closing without a commit rolls back.
    with closing(duckdb.connect(str(path), read_only=not write, config=_CONFIG)) as connection:
        connection.begin()
        yield Transaction(connection)
        connection.commit()


def _migrate(path: Path, version: int) -> None:
    if scripts := schema.MIGRATIONS[version:]:
        with _connect(path, write=True) as transaction:
            for script in scripts:
                transaction.execute(script)
            transaction.execute(f"UPDATE meta SET value = '{len(schema.MIGRATIONS)}' WHERE key = 'schema_version'")
        if not version:
            # A new file is about to be renamed, which would leave its write-ahead log behind.
            with _connect(path, write=True) as transaction:
                transaction.execute("CHECKPOINT")
