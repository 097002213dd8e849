"""The tests' crash test, for longer. Each kill takes a few seconds. It ends with an error if a promise was broken.

python -m benchmarks.service_soak [KILLS] [--sqlite]
"""

import argparse
import tempfile
from pathlib import Path

from tests.planner.store.servers import postgres_server, s3_server
from tests.service.crashes import crash_and_check

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kills", type=int, nargs="?", default=200)
    parser.add_argument("--sqlite", action="store_true", help="instead of PostgreSQL and S3")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.sqlite:
            counts = crash_and_check(Path(folder), options.kills, options.seed)
        else:
            with postgres_server() as postgres, s3_server():
                counts = crash_and_check(Path(folder), options.kills, options.seed, postgres, "s3://fatbit/files")
    print("|", " | ".join(counts), "|\n" + "|---" * len(counts) + "|\n|", " | ".join(map(str, counts.values())), "|")
