"""The columns of a Parquet file."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from core.errors import InputError
from core.reading.limits import Limits

_UNNAMED_INDEX = re.compile(r"__index_level_\d+__")


def read_parquet(path: Path, limits: Limits, notes: list[str]) -> pd.DataFrame:
    try:
        metadata = pq.read_metadata(path)
        limits.check_shape(metadata.num_rows, metadata.num_columns)
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        chunks = [group.column(index) for group in groups for index in range(group.num_columns)]
        limits.check_unpacked(sum(chunk.total_uncompressed_size for chunk in chunks))
        limits.check_shape(0, 0, cells=sum(chunk.num_values for chunk in chunks))
        schema = metadata.schema.to_arrow_schema()
        texts = [f.name for f in schema if f.type in (pa.string(), pa.large_string(), pa.binary())]
        # One long label on every row is small until its dictionary is undone.
        with pq.ParquetFile(path, read_dictionary=texts) as file:
            table = file.read()
        limits.check_unpacked(
            sum(
                pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0
                for name, column in zip(table.column_names, table.columns, strict=True)
                if name in texts
                for chunk in column.chunks
            )
        )
        plain = [
            field.with_type(pa.large_string()) if field.name in texts else field
            for field in table.schema
        ]
        table = table.cast(pa.schema(plain))
    except (pa.ArrowException, OSError) as error:
        raise InputError("The Parquet file is damaged or incomplete. Save it again.") from error
    if index := [name for name in table.column_names if _UNNAMED_INDEX.fullmatch(name)]:
        notes.append("Left out the index that was saved with the table.")
        table = table.drop_columns(index)
    # Whole numbers with gaps would otherwise become floats, and lose their last digits.
    whole = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
    frame: pd.DataFrame = table.to_pandas(
        ignore_metadata=True, date_as_object=False, types_mapper=whole.get
    )
    return frame
