"""Exits with 0 if this container's `fatbit serve` or `fatbit worker`, whichever is named, is well."""

import os
import sys
import time
from http.client import HTTPConnection
from pathlib import Path

SILENT_S = 30


def serving() -> bool:
    connection = HTTPConnection("127.0.0.1", 8000, timeout=8)
    connection.request("GET", "/readyz")
    return connection.getresponse().status == 200


def working() -> bool:
    return time.time() - Path(os.environ["FATBIT_DATA_DIR"], "worker-alive").stat().st_mtime < SILENT_S


sys.exit(0 if {"serve": serving, "worker": working}[sys.argv[1]]() else 1)
