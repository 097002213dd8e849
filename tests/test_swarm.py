"""The swarm example: its topology is chosen to survive any loss, and its bundle does."""

from pathlib import Path

from fatbit.planner import Planner
from fatbit.runtime import start
from tests.runtime.test_system import PATIENT, until


def test_the_swarm_keeps_up_a_ring_and_hands_on_a_lost_satellites_work(tmp_path):
    planner = Planner(tmp_path)
    answer = planner.map(Path(__file__).parents[1] / "examples" / "swarm.yaml")
    assert answer.status == "optimal"
    assert {part for part in answer.on_board.parts if "-" in part} == {"1-2", "2-4", "4-6", "5-6", "3-5", "1-3"}
    lost = answer.placements["ships"].processor
    with start(planner.bundle(answer.id), **PATIENT) as system:
        system.kill(lost)
        frames_before = 1 + 4 * max(0, system.now_s)
        until(lambda: lost in system.state.down)
        assert system.state.placements.keys() == answer.placements.keys()
        assert lost not in system.state.placements.values()
        system.wait(system.now_s + 2)
        assert system.stop().runs["ships"] > frames_before
