"""Drives Superset through its own API, and prints what it finds: chart_with_superset.py URL FOLDER. It opens no port."""

import datetime
import os
import pathlib
import secrets
import subprocess
import sys

url, folder = sys.argv[1], pathlib.Path(sys.argv[2])
password = secrets.token_hex(8)
(folder / "config.py").write_text(f"SECRET_KEY = {secrets.token_hex(32)!r}\nWTF_CSRF_ENABLED = False\nTALISMAN_ENABLED = False\n")
os.environ.update(SUPERSET_HOME=str(folder), SUPERSET_CONFIG_PATH=str(folder / "config.py"))


def superset(*arguments):
    subprocess.run([pathlib.Path(sys.executable).with_name("superset"), *arguments], check=True, capture_output=True)


def signed_in():
    from superset.app import create_app  # it reads the environment when it is imported

    client = create_app().test_client()
    token = client.post("/api/v1/security/login", json={"username": "admin", "password": password, "provider": "db"}).json["access_token"]

    def call(path, body=None):
        response = client.open("/api/v1/" + path, method="POST" if body else "GET", json=body, headers={"Authorization": "Bearer " + token})
        if response.status_code >= 300:
            sys.exit(f"{path}: {response.status_code} {response.text}")
        return response.json

    return call


superset("db", "upgrade")
superset("fab", "create-admin", "--username=admin", "--firstname=A", "--lastname=B", "--email=admin@example.com", "--password=" + password)
superset("init")
call = signed_in()

connection = {"database_name": "Dossier", "sqlalchemy_uri": url}
call("database/test_connection/", connection)
database = call("database/", connection)["id"]
print("schemas:", *sorted(call(f"database/{database}/schemas/")["result"]))
for schema in ("public", "history"):
    print(f"{schema}:", *sorted(table["value"] for table in call(f"database/{database}/tables/?q=(schema_name:{schema})")["result"]))
described = call(f"database/{database}/table_metadata/?name=claim_note&schema=public")
print("keys:", *[(key["column_names"], key["referred_table"]) for key in described["foreignKeys"]])

dataset = call("dataset/", {"database": database, "schema": "public", "table_name": "policy"})["id"]
for column, period in {"starts": "2024-02-01 : 2024-03-01", "seen": "2024-01-31T07:00:00 : 2024-01-31T09:00:00"}.items():
    query = {
        "columns": [{"columnType": "BASE_AXIS", "expressionType": "SQL", "label": "month", "sqlExpression": column, "timeGrain": "P1M"}],
        "metrics": [{"expressionType": "SIMPLE", "aggregate": "SUM", "column": {"column_name": "premium"}, "label": "premium"}],
        "filters": [{"col": column, "op": "TEMPORAL_RANGE", "val": period}],
    }
    points = call("chart/data", {"datasource": {"id": dataset, "type": "table"}, "queries": [query]})["result"][0]["data"]
    print(f"{column}:", [(str(datetime.datetime.fromtimestamp(point["month"] / 1000, datetime.UTC).date()), point["premium"]) for point in points])

in_history = {"database_id": database, "schema": "history", "sql": "select count(_delivery) as received from policy"}
print("in history:", call("sqllab/execute/", in_history)["data"])
