"""Reads the database at the URL as an analyst would, and prints what it finds."""

import datetime
import decimal
import sys

import pandas
import psycopg
import sqlalchemy

with psycopg.connect(sys.argv[1]) as connection:
    print(connection.execute("select table_name from information_schema.tables where table_schema = %s order by 1", ["public"]).fetchall())
    query = "select * from policy where premium > %s and starts < %s and id = any(%s) and holder <> %s"
    values = [decimal.Decimal("10.495"), datetime.date(2025, 1, 1), [1, 2], "'; --"]
    answers = {repr(connection.execute(query, values, binary=binary, prepare=prepare).fetchall()) for binary in (False, True) for prepare in (False, True)}
    print(*answers)
    query = "select round(premium, %s), starts - %s, age(starts, date '2023-01-01') from policy where holder = any(%s) and premium = any(%s)"
    print(connection.execute(query, [1, 30, ["Łucja", "O'Neil, [x]"], [decimal.Decimal("10.5")]]).fetchall())
    with connection.cursor("pages") as cursor:
        print(sum(row[0] for row in cursor.execute("select * from generate_series(0, %s)", [999])))

engine = sqlalchemy.create_engine(sys.argv[1].replace("postgresql:", "postgresql+psycopg:"))
catalog = sqlalchemy.inspect(engine)
print(catalog.get_schema_names(), sorted(catalog.get_table_names()), catalog.get_view_names())
references = [(key["constrained_columns"], key["referred_table"], key["referred_columns"]) for key in catalog.get_foreign_keys("claim_note")]
print(catalog.get_pk_constraint("policy")["constrained_columns"], references)
print([f"{column['name']} {column['type']}" for column in catalog.get_columns("policy")])
print(pandas.read_sql_table("policy", engine).shape)
print(pandas.read_sql(sqlalchemy.text("select id, holder from policy where id > :least"), engine, params={"least": 1}).to_dict("records"))
