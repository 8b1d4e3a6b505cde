"""Reads the database at a URL with one driver, and prints what it finds: query_with_drivers.py odbc|adbc|asyncpg URL."""

import asyncio
import datetime
import decimal
import io
import sys
import urllib.parse

import adbc_driver_postgresql.dbapi
import asyncpg
import pyodbc


def with_odbc(url):
    parts = urllib.parse.urlparse(url)
    address = f"Server={parts.hostname};Port={parts.port};Database=dossier;Uid={parts.username};Pwd={parts.password}"
    cursor = pyodbc.connect("Driver={PostgreSQL Unicode};" + address).cursor()
    print([row.table_name for row in sorted(cursor.tables(schema="public"), key=lambda row: (row.table_type, row.table_name))])
    print([(row.column_name, row.type_name) for row in cursor.columns(table=r"claim\_note", schema="public")])
    print([row.column_name for row in cursor.primaryKeys("policy", schema="public")])
    print([(row[6], row[7], row[2], row[3]) for row in cursor.foreignKeys(foreignTable="claim_note", foreignSchema="public")])
    print([row.index_name for row in cursor.statistics("policy", schema="public") if row.index_name])
    query = "select holder, premium, starts, 7 / 2 from policy where premium > ? and starts < ? and {fn ucase(holder)} like ?"
    print([tuple(row) for row in cursor.execute(query, decimal.Decimal("10.495"), datetime.date(2025, 1, 1), "ŁU%")])
    cursor.execute("select count(*) from policy")
    print(cursor.description[0][0], cursor.fetchval())


def with_adbc(url):
    with adbc_driver_postgresql.dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute("select * from policy order by id")
        table = cursor.fetch_arrow_table()
        print(table.drop_columns(["seen", "terms"]).to_pylist(), table["seen"][0])
        cursor.execute("select holder from policy where id = $1", [2])
        print(cursor.fetchall())
        print(connection.adbc_get_table_schema("claim_note").names)
        (database,) = connection.adbc_get_objects(db_schema_filter="public", table_name_filter="claim_note").read_all().to_pylist()
        print(sorted(key["constraint_type"] for key in database["catalog_db_schemas"][0]["db_schema_tables"][0]["table_constraints"]))


async def with_asyncpg(url):
    async with asyncpg.create_pool(url, min_size=1, max_size=1, server_settings={"timezone": "Asia/Tokyo"}) as pool:
        query = "select id, round(premium / 12, 2), array[holder], extract(hour from seen)::int from policy where id = any($1) and premium > $2"
        print([tuple(row) for row in await pool.fetch(query, [1, 2], decimal.Decimal("10.495"))])
        async with pool.acquire() as connection, connection.transaction(isolation="repeatable_read"):
            print(sum([row[0] async for row in connection.cursor("select generate_series(0, 999)")]))
            copied = io.BytesIO()
            await connection.copy_from_query("select id, premium from policy order by id", output=copied, format="csv", header=True)
            print(copied.getvalue().decode())
            await connection.execute("set search_path = history")
            print(*await connection.fetchrow("select current_schema(), count(_line) from policy"))


driver, url = sys.argv[1:]
{"odbc": with_odbc, "adbc": with_adbc, "asyncpg": lambda url: asyncio.run(with_asyncpg(url))}[driver](url)
