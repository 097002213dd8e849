"""Zenoh between the nodes: peer to peer, at the listed endpoints alone."""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue

import zenoh

from ..schemas import InputError
from .options import Options

MOST_QUEUED = 256  # frames for one peer; past it, a link that cannot keep up loses the newest


class Mesh:
    """Each peer has its own queue and thread, so a slow or hung one delays neither the others nor the processor."""

    def __init__(self, bundle_id: str, me: str, options: Options) -> None:
        self._me, self._names = me, sorted(options.endpoints)
        self._prefix = f"fatbit/{bundle_id[:16]}"  # nodes that run different bundles do not hear each other
        self._queues: dict[str, SimpleQueue[bytes]] = {peer: SimpleQueue() for peer in self._names if peer != me}
        try:
            self._session = zenoh.open(_configuration(me, options))
        except zenoh.ZError as error:
            raise InputError(
                "endpoints",
                f"Zenoh cannot start at {options.endpoints[me]} ({error}). Check its configuration, and that the "
                "endpoint is free, on this machine, and of the form tcp/ADDRESS:PORT.",
            ) from None

    def join(
        self,
        on_frame: Callable[[bytes], None],
        on_views: Callable[[bytes], None],
        on_peer: Callable[[str, bool], None],
    ) -> None:
        def presence(sample: zenoh.Sample) -> None:
            peer = self._names[int(str(sample.key_expr).rpartition("/")[2])]
            if peer != self._me:
                on_peer(peer, sample.kind == zenoh.SampleKind.PUT)

        session, liveliness = self._session, self._session.liveliness()
        session.declare_subscriber(self._key("frames", self._me), lambda sample: on_frame(sample.payload.to_bytes()))
        session.declare_subscriber(f"{self._prefix}/views", lambda sample: on_views(sample.payload.to_bytes()))
        liveliness.declare_subscriber(f"{self._prefix}/alive/*", presence, history=True)
        # Last, so that a peer that sees this node also knows its subscriptions.
        self._token = liveliness.declare_token(self._key("alive", self._me))
        for peer in self._queues:
            threading.Thread(target=self._pump, args=[peer], daemon=True).start()

    def send(self, peer: str, message: bytes) -> None:
        if self._queues[peer].qsize() < MOST_QUEUED:
            self._queues[peer].put(message)

    def broadcast(self, message: bytes) -> None:
        """Overtakes frames, and never waits: views are repeated anyway."""
        self._session.put(
            f"{self._prefix}/views",
            message,
            priority=zenoh.Priority.REAL_TIME,
            congestion_control=zenoh.CongestionControl.DROP,
            allowed_destination=zenoh.Locality.REMOTE,
            express=True,
        )

    def close(self) -> None:
        with suppress(zenoh.ZError):
            self._session.close()

    def _key(self, topic: str, node: str) -> str:
        return f"{self._prefix}/{topic}/{self._names.index(node)}"  # an id may hold characters that a key may not

    def _pump(self, peer: str) -> None:
        publisher = self._session.declare_publisher(
            self._key("frames", peer), congestion_control=zenoh.CongestionControl.BLOCK, express=True
        )
        while True:
            with suppress(zenoh.ZError):  # a peer that is gone is noticed by its liveliness token
                publisher.put(self._queues[peer].get())


def _configuration(me: str, options: Options) -> zenoh.Config:
    config = zenoh.Config.from_file(options.zenoh_config) if options.zenoh_config else zenoh.Config()
    settings = {
        "mode": "peer",
        "scouting/multicast/enabled": False,
        "scouting/gossip/enabled": False,
        "listen/endpoints": [options.endpoints[me]],
        "connect/endpoints": [endpoint for peer, endpoint in options.endpoints.items() if peer > me],
        "connect/retry": {"period_init_ms": 50, "period_max_ms": 250, "period_increase_factor": 2},
        "open/return_conditions": {"connect_scouted": False, "declares": False},
        "transport/link/tx/lease": options.hang_ms,
        "transport/shared_memory/enabled": False,  # a killed process would leave its segments behind
    }
    for key, value in settings.items():
        config.insert_json5(key, json.dumps(value))
    return config
