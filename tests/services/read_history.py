"""Prints the types and rows that PyArrow and DuckDB see in a folder of Parquet files."""

import json
import sys

import duckdb
import pyarrow.parquet

folder = sys.argv[1]
table = pyarrow.parquet.read_table(folder).sort_by("id")
duckdb.sql("set TimeZone = 'UTC'")
relation = duckdb.read_parquet(f"{folder}/*.parquet").order("id")
rows = relation.select("columns(*)::varchar").fetchall()

json.dump(
    {
        field.name: {
            "arrow": str(field.type),
            "duckdb": str(relation.types[i]),
            "field_id": int(field.metadata[b"PARQUET:field_id"]),
            "nulls": table[i].null_count,
            "values": [row[i] for row in rows],
        }
        for i, field in enumerate(table.schema)
    },
    sys.stdout,
)
