"""Runs the steps of SQL on standard input in ClickHouse, DuckDB or Spark, and prints the time that each took."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

Run = Callable[[str], list[Any]]


def clickhouse_engine(scratch: str) -> Run:
    from chdb.session import Session  # type: ignore[import-not-found]

    settings = {
        # The other peers write Parquet with quick compression and no indexes too.
        "output_format_parquet_compression_method": "'zstd'",
        "output_format_compression_level": 1,
        "output_format_parquet_write_bloom_filter": 0,
        "output_format_parquet_write_page_index": 0,
        "output_format_parquet_max_dictionary_size": 0,
        "session_timezone": "'UTC'",
        "date_time_input_format": "'best_effort'",
        "date_time_output_format": "'iso'",
        "output_format_json_quote_64bit_integers": 0,
        "output_format_json_escape_forward_slashes": 0,
        "join_algorithm": "'parallel_hash,hash'",
        "query_plan_join_swap_table": "'false'",
        # Otherwise a deleted row is filtered out before the latest is chosen, and an older one comes back.
        "query_plan_filter_push_down": 0,
    }
    session = Session(f"{scratch}/database")
    for name, value in settings.items():
        session.query(f"SET {name} = {value}")
    return lambda statement: [json.loads(row) for row in session.query(statement, "JSONCompactEachRow").bytes().splitlines()]


def duckdb_engine(scratch: str) -> Run:
    import duckdb

    connection = duckdb.connect(config={"temp_directory": scratch, "preserve_insertion_order": False})
    return lambda statement: connection.execute(statement).fetchall()


def spark_engine(scratch: str) -> Run:
    from pyspark.sql import SparkSession

    settings: dict[str, Any] = {
        "spark.master": "local[*]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.memory": "8g",
        "spark.ui.enabled": False,
        "spark.local.dir": scratch,
        "spark.sql.warehouse.dir": scratch,
        "spark.sql.shuffle.partitions": 8,
        "spark.sql.parquet.compression.codec": "zstd",
    }
    session = SparkSession.builder.config(map=settings).getOrCreate()
    return lambda statement: session.sql(statement).collect()


def main() -> None:
    run = {"clickhouse": clickhouse_engine, "duckdb": duckdb_engine, "spark": spark_engine}[sys.argv[1]](sys.argv[2])
    *steps, [last] = json.load(sys.stdin)
    took = []
    for statements in steps:
        started = time.perf_counter_ns()
        for statement in statements:
            run(statement)
        took.append(time.perf_counter_ns() - started)
    print(json.dumps({"nanoseconds": took, "value": run(last)[0][0]}))


if __name__ == "__main__":
    main()
