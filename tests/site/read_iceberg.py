"""Reads Iceberg tables with PyIceberg and Spark. Each line of input is a request in JSON, and gets one line of output."""

import datetime
import decimal
import json
import sys
from collections.abc import Iterable
from typing import Any

from pyiceberg.catalog.rest import RestCatalog
from pyspark.sql import SparkSession

URI, TOKEN, METASTORE, JARS = sys.argv[1:]
EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


def plain(value: object) -> object:
    """Gives a value that JSON lacks as the test's SQL does."""
    if isinstance(value, datetime.datetime):
        return (value.replace(tzinfo=value.tzinfo or datetime.UTC) - EPOCH) // datetime.timedelta(microseconds=1)
    return format(value, "f") if isinstance(value, decimal.Decimal) else str(value)


def text_of(rows: Iterable[Iterable[object]]) -> str:
    lines = [",".join(json.dumps(value, ensure_ascii=False, default=plain) for value in row) for row in rows]
    return " ".join(sorted(lines))


def start_spark() -> SparkSession:
    settings = {
        "jars": JARS,
        "ui.enabled": "false",
        "ui.showConsoleProgress": "false",
        "driver.host": "127.0.0.1",
        "driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        # On a busy machine, a first heartbeat that comes before Spark has started leaves it stuck.
        "executor.heartbeatInterval": "1h",
        "network.timeout": "2h",
        "sql.shuffle.partitions": "1",
        "sql.catalog.rest.uri": URI,
        "sql.catalog.rest.token": TOKEN,
        "sql.catalog.hive.uri": METASTORE,
    }
    for kind in "rest", "hive":
        settings[f"sql.catalog.{kind}"] = "org.apache.iceberg.spark.SparkCatalog"
        settings[f"sql.catalog.{kind}.type"] = kind
        settings[f"sql.catalog.{kind}.cache-enabled"] = "false"
    return SparkSession.builder.master("local[1]").config(map={f"spark.{key}": value for key, value in settings.items()}).getOrCreate()


def answer(spark: SparkSession, request: dict[str, Any]) -> str:
    if request["SQL"]:
        return text_of(spark.sql(request["SQL"]).collect())
    table = RestCatalog("dossier", uri=URI, token=TOKEN).load_table(request["Table"])
    snapshot = table.refs()[request["Ref"]].snapshot_id if request["Ref"] else None
    scan = table.scan(row_filter=request["Where"] or "true", snapshot_id=snapshot)
    return text_of(row.values() for row in scan.to_arrow().to_pylist())


def main() -> None:
    spark = start_spark()
    for line in sys.stdin:
        try:
            text = answer(spark, json.loads(line))
        except Exception as failure:  # noqa: BLE001 (the test decides which failures it expects)
            text = f"error: {failure!r} {failure}"
        print("answer", json.dumps(text), flush=True)


main()
