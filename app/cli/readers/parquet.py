"""Parquet. Its strings are read like the cells of a CSV file, and its other types as they are."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from app.cli.file_options import Options
from app.cli.output import CommandError
from app.cli.readers import tabular
from app.cli.readers.columns import Role
from app.cli.readers.grid import Grid, Row
from app.cli.readers.packing import reading
from app.cli.readers.records import Reader
from app.cli.readers.source import Source
from app.cli.readers.typed_cells import as_cell

_ROWS_AT_ONCE = 1000


def reader(source: Source, options: Options) -> Reader:
    source.unit = "row"
    with _opened(source) as file:
        schema, categories = file.schema_arrow, _codes(file) | _categoricals(file)

    def rows() -> Iterator[Row]:
        with _opened(source) as file:
            batches = file.iter_batches(_ROWS_AT_ONCE)
            values = (zip(*map(_values, batch.columns), strict=True) for batch in batches)
            for number, row in enumerate(chain.from_iterable(values), 1):
                yield Row(number, list(map(as_cell, row)))

    declared = {p: role for p, field in enumerate(schema) if (role := _role(field, categories))}
    return tabular.reader(source, options, Grid(schema.names, 1, rows, declared=declared))


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise CommandError(
            f"{source.name} is a Parquet file, which needs the extra 'parquet'. In Driftline's "
            "folder, run: pip install '.[parquet]'"
        ) from None
    try:
        with reading(source.name), source.file.open() as stream:
            yield parquet.ParquetFile(stream)
    except ArrowException as error:
        raise CommandError(f"{source.name} cannot be read as Parquet: {error}") from None


def _codes(file: Any) -> set[str]:
    """The columns that have only digits, and yet were stored as strings, as postcodes are."""
    from pyarrow import compute, types

    kinds = {
        field.name: getattr(field.type, "value_type", field.type)
        for field in file.schema_arrow
        if not types.is_nested(field.type)
    }
    codes = {
        name for name, kind in kinds.items() if types.is_string(kind) or types.is_large_string(kind)
    }
    for batch in file.iter_batches(columns=sorted(codes)) if codes else ():
        for name, column in zip(batch.schema.names, batch.columns, strict=True):
            is_code = compute.match_substring_regex(column.cast("large_string"), "^[0-9]*$")
            if compute.all(is_code).as_py() is False:
                codes.discard(name)
        if not codes:
            break
    return codes


def _categoricals(file: Any) -> set[str]:
    """By pandas' own metadata, since Parquet stores categories that are numbers as numbers."""
    columns = (file.schema_arrow.pandas_metadata or {}).get("columns", ())
    return {own["name"] for own in columns if own.get("pandas_type") == "categorical"}


def _role(field: Any, categories: set[str]) -> Role | None:
    from pyarrow import types

    is_bytes = types.is_binary(field.type) or types.is_large_binary(field.type)
    if is_bytes or field.name.startswith("__index_level_"):  # pandas' index, if it has no name
        return Role.IGNORE
    if types.is_nested(field.type):
        return Role.LIST
    return Role.CATEGORY if field.name in categories else None


def _values(column: Any) -> Any:
    import pyarrow

    if getattr(column.type, "unit", None) == "ns":  # which Python's own types cannot hold
        if pyarrow.types.is_timestamp(column.type):
            column = column.cast(pyarrow.timestamp("us", column.type.tz), safe=False)
        else:
            coarser = pyarrow.duration if pyarrow.types.is_duration(column.type) else pyarrow.time64
            column = column.cast(coarser("us"), safe=False)
    return column.to_pylist(maps_as_pydicts="lossy")
