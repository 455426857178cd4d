"""Publishes and consumes over plain HTTP, with only Python's standard library.

Start a broker, and run: python3 examples/client.py
It reads TOCSIN_URL and TOCSIN_TOKEN, as the command line does.
"""

import json
import os
import sys
import time
import urllib.error
import urllib.request
import uuid

URL = os.environ.get("TOCSIN_URL") or "http://127.0.0.1:7717"
TOKEN = os.environ.get("TOCSIN_TOKEN")


def call(method, path, body, tries=5):
    """One request, sent again while the broker is away or busy."""
    headers = {"Content-Type": "application/json"}
    if TOKEN:
        headers["Authorization"] = f"Bearer {TOKEN}"
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), headers, method=method)
    for left in reversed(range(tries)):
        try:
            with urllib.request.urlopen(request, timeout=60) as answer:
                return json.loads(answer.read() or "null")
        except urllib.error.HTTPError as refusal:
            if refusal.code not in (503, 507) or not left:
                sys.exit(f"{refusal.code}: {json.load(refusal)['detail']}")
            time.sleep(int(refusal.headers.get("Retry-After", 1)))
        except OSError as error:
            if not left:
                sys.exit(f"No broker answered at {URL}: {error}")
            time.sleep(1)


def event(kind, **attributes):
    """With an id of its own, an event that is sent twice is stored once."""
    return {"type": kind, "source": "/python", "id": str(uuid.uuid4()), **attributes}


call("PUT", "/v1/subscriptions/python", {"channel": "pumps"})

readings = [event("reading", subject="pump-2", data={"bar": bar}) for bar in (4.2, 4.4, 9.1)]
alarm = event("overpressure", subject="pump-2", severitynumber=21, alarmkey="pump-2/pressure")
stored = call("POST", "/v1/channels/pumps/events", [*readings, alarm])
print("stored", stored["accepted"])

# The alarm comes first. A consumer that runs for good would loop on an empty answer too.
while items := call("POST", "/v1/subscriptions/python/pull", {"max": 100, "wait": "1s"})["items"]:
    for item in items:
        if not item["superseded"]:
            print(item["lane"], item["event"]["type"])
    # Only once the work is done: what is not acknowledged comes again.
    call("POST", "/v1/subscriptions/python/ack", {"receipts": [item["receipt"] for item in items]})
