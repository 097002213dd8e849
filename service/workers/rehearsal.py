"""One small job, done before the first request, so that no user waits for imports and first-time work."""

import logging
import tempfile
from pathlib import Path

from ...planner import Planner
from ...planner.store import Settings, Store
from ...schemas import ProblemRequest, validated
from ..examples import PROBLEM
from ..logs import log


def rehearse() -> None:
    try:
        with tempfile.TemporaryDirectory() as folder:
            planner = Planner(Store(Settings(data_dir=Path(folder), database_url=None, storage_url=None)))
            planner.map(validated(ProblemRequest, PROBLEM))
            planner.store.close()
    except Exception as error:  # A full disk, say. The first request is then slower, and that is all.
        log("the rehearsal failed", logging.WARNING, error)
