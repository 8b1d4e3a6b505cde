"""Keeps the example's documents current in Pathway, and prints the time that the book and then each day took.

The job on standard input has the folders, the tables and the documents. Everything stays in memory, and nothing is saved.
A folder is done when a marker, sent behind its rows, has come out beside the documents.
"""

import csv
import json
import sys
import threading
import time
from pathlib import Path
from typing import Any

import pathway as pw  # type: ignore[import-not-found]

MARKER = "marker"
JOB = json.load(sys.stdin)
TABLES = JOB["tables"]
WIDTH = max(len(table["columns"]) for table in TABLES.values())


def column_names(table: str) -> list[str]:
    return [name for name, _ in TABLES[table]["columns"]]


class Days(pw.io.python.ConnectorSubject):  # type: ignore[misc]
    """Sends each day as one commit. Pathway's own reader commits table by table, and would add the wait between its polls."""

    def __init__(self) -> None:
        super().__init__()
        self.table_read = threading.Semaphore(0)
        self.done = threading.Semaphore(0)
        self.nanoseconds: list[int] = []
        self.arrival = 0

    @property
    def _deletions_enabled(self) -> bool:
        return False

    def send(self, table: str, values: list[str]) -> None:
        self.arrival += 1
        self.next(table=table, arrival=self.arrival, **{f"field{i}": value for i, value in enumerate(values + [""] * (WIDTH - len(values)))})

    def finish(self, started: int) -> None:
        self.send(MARKER, [])
        self.commit()
        self.done.acquire()
        self.nanoseconds.append(time.perf_counter_ns() - started)

    def run(self) -> None:
        started = time.perf_counter_ns()
        for _ in TABLES:
            self.table_read.acquire()
        self.finish(started)
        for day in JOB["folders"][1:]:
            started = time.perf_counter_ns()
            for path in Path(day).glob("*.csv"):
                with path.open(newline="") as file:
                    for values in list(csv.reader(file))[1:]:
                        self.send(path.stem, values)
            self.finish(started)


def current(name: str, days: Days, changes: Any) -> Any:
    """The latest row for each key of a table, or all its rows if it has no key. Every value is text."""
    table, names = TABLES[name], column_names(name)
    schema = pw.schema_from_types(**dict.fromkeys(names, str))
    book = pw.io.csv.read(f"{JOB['folders'][0]}/{name}.csv", schema=schema, mode="static", autocommit_duration_ms=None)
    pw.io.subscribe(book.reduce(rows=pw.reducers.count()), lambda **_: None, on_end=days.table_read.release)
    later = changes.filter(pw.this.table == name).select(pw.this.arrival, **{n: pw.this[f"field{i}"] for i, n in enumerate(names)})
    book = book.with_columns(arrival=0)
    pw.universes.promise_are_pairwise_disjoint(book, later)
    rows = book.concat(later)
    if not table["key"]:
        return rows
    version = pw.this[table["version"]] if table["version"] else ""
    ranked = rows.select(*table_columns(table["key"]), ranked=pw.make_tuple(version, pw.this.arrival, *table_columns(names)))
    latest = ranked.assert_append_only().groupby(*table_columns(table["key"])).reduce(ranked=pw.reducers.max(pw.this.ranked))
    rows = latest.select(**{n: pw.this.ranked[2 + i] for i, n in enumerate(names)})
    return rows.filter(pw.this[table["deleted"]] != "true") if table["deleted"] else rows


def table_columns(names: list[str]) -> list[Any]:
    return [pw.this[name] for name in names]


def as_json(name: str, kind: str) -> Any:
    value = pw.this[name]
    if kind == "text":
        value = value.str.replace("\\", "\\\\").str.replace('"', '\\"').str.replace("\n", "\\n")
    if kind in ("text", "date", "timestamptz"):
        value = '"' + value + '"'
    return pw.if_else(pw.this[name] == "", "null", value)


def objects(place: Any, link: str, tables: dict[str, Any]) -> Any:
    """A place's rows as JSON text, each with the value of its column `link`."""
    kinds = dict(TABLES[place["table"]]["columns"])
    singles = [part for part in place.get("nest", []) if not part.get("many")]
    arrays = [part for part in place.get("nest", []) if part.get("many")]
    text: Any = "{"
    for i, name in enumerate(place["columns"] or kinds):
        text = text + f'{"," if i else ""}"{name}":' + as_json(name, kinds[name])
    joined = {part["join"][0]["parent"] for part in singles + arrays}
    rows = tables[place["table"]].select(*table_columns(sorted(joined)), link=pw.this[link], text=text)
    for part in singles:
        [join] = part["join"]
        found = objects(part, join["child"], tables)
        longer = pw.left.text + f',"{part["name"]}":' + pw.coalesce(pw.right.text, "null")
        rows = rows.join_left(found, pw.left[join["parent"]] == pw.right.link).select(*pw.left.without("text"), text=longer)
    if not arrays:
        return rows.select(pw.this.link, text=pw.this.text + "}")
    return with_arrays(rows, arrays, tables)


def with_arrays(parents: Any, arrays: list[Any], tables: dict[str, Any]) -> Any:
    """Groups each parent with the rows of all its arrays at once, since a join for each would keep a copy of the growing text."""
    [parent_key] = {part["join"][0]["parent"] for part in arrays}
    pieces = [parents.select(owner=pw.this[parent_key], piece=pw.make_tuple(-1, pw.this.text, pw.this.link))]
    for number, part in enumerate(arrays):
        rows = objects(part, part["join"][0]["child"], tables)
        pieces.append(rows.select(owner=pw.this.link, piece=pw.make_tuple(number, pw.this.text, "")))
    names = [part["name"] for part in arrays]

    def close(group: Any) -> tuple[str, str]:
        (first, text, link), *children = group
        if first != -1:  # the parent is deleted
            return "", ""
        items: list[list[str]] = [[] for _ in names]
        for number, child, _ in children:
            items[number].append(child)
        return link, text + "".join(f',"{name}":[{",".join(texts)}]' for name, texts in zip(names, items)) + "}"

    def close_all(groups: list[Any]) -> list[tuple[str, str]]:
        return [close(group) for group in groups]

    groups = pw.Table.concat_reindex(*pieces).groupby(pw.this.owner).reduce(group=pw.reducers.sorted_tuple(pw.this.piece))
    closed = groups.select(pair=pw.udf(close_all, deterministic=True, max_batch_size=1024)(pw.this.group))
    return closed.select(link=pw.this.pair[0], text=pw.this.pair[1]).filter(pw.this.text != "")


def main() -> None:
    days = Days()
    schema = pw.schema_from_types(table=str, arrival=int, **{f"field{i}": str for i in range(WIDTH)})
    changes = pw.io.python.read(days, schema=schema, autocommit_duration_ms=None)
    tables = {name: current(name, days, changes) for name in TABLES}
    outputs = [objects(d["root"], d["key"][0], tables).with_columns(kind=d["name"]) for d in JOB["documents"]]
    outputs.append(changes.filter(pw.this.table == MARKER).select(link="", text="", kind=MARKER))
    served: dict[tuple[str, str], str] = {}
    pending: list[tuple[bool, Any]] = []

    def serve(time: int) -> None:
        # A changed document comes as a removal and an addition, in either order.
        for added, row in sorted(pending, key=lambda change: change[0]):
            if added:
                served[row["kind"], row["link"]] = row["text"]
            else:
                del served[row["kind"], row["link"]]
        pending.clear()
        if served.pop((MARKER, ""), None) is not None:
            days.done.release()

    pw.io.subscribe(pw.Table.concat_reindex(*outputs), lambda key, row, time, is_addition: pending.append((is_addition, row)), on_time_end=serve)
    pw.run(monitoring_level=pw.MonitoringLevel.NONE, with_http_server=False, default_logging=False)
    nested = sum(text.count("{") for (kind, _), text in served.items() if kind == "policy")
    print(json.dumps({"nanoseconds": days.nanoseconds, "value": nested}))


if __name__ == "__main__":
    main()
