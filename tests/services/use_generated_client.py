"""Uses clients that openapi-python-client has generated from a node's file, and prints what they give.

The package loader is from an admin's file, and reader from a reader's with numbers=string.
"""

import base64
import datetime
import hmac
import io
import json
import sys
import time

import loader
import reader
from loader.api.default import (
    find_policy_documents,
    get_policy_document,
    post_hook,
    put_file,
    run_query,
)
from loader.models import PostHookBodyType0, Query
from loader.types import File
from reader.api.default import get_policy_document as get_as_reader

address, admin_token, reader_token, hook_secret = sys.argv[1:]
admin = loader.AuthenticatedClient(address, admin_token, raise_on_unexpected_status=True)

before = datetime.datetime.now(datetime.UTC)
rows = b"id,holder,premium,starts,seen,live\n7,Ann,400.02,2024-01-31,2024-01-31T08:00:00Z,y\n"
delivery = put_file.sync("policy", "policy.csv", client=admin, body=File(io.BytesIO(rows)), wait=True)
print("delivery", delivery.status, delivery.rows["new"])

print("query", run_query.sync(client=admin, body=Query("select id, round(premium / $1, 2) from policy", parameters=[12])).rows)
print("earlier", run_query.sync(client=admin, body=Query("select count(*) from policy", as_of=before)).rows)

policy = get_policy_document.sync("7", client=admin)
print(type(policy).__name__, repr(policy.id), repr(policy.holder), repr(policy.starts), policy.seen.isoformat(), policy.live)
print(type(policy.claims[0]).__name__, policy.claims[0].paid, type(policy.income).__name__, policy.income.monthly)
print("found", [found.document.id for found in find_policy_documents.sync(client=admin, holder="an").documents])

masked = get_as_reader.sync("7", client=reader.AuthenticatedClient(address, reader_token))
print("reader", repr(masked.premium), masked.holder)

event, now = {"id": 1}, str(int(time.time()))
signature = hmac.digest(hook_secret.encode(), f"call.{now}.{json.dumps(event, separators=(',', ':'))}".encode(), "sha256")
signed = {"webhook_id": "call", "webhook_timestamp": now, "webhook_signature": "v1," + base64.b64encode(signature).decode()}
print("events", post_hook.sync("quote", client=loader.Client(address), body=PostHookBodyType0.from_dict(event), **signed).events)
