from hypothesis import given
from pytest import approx

from fatbit.solver import solve
from tests.solver.exhaustive import optimum
from tests.solver.tiny import problems, seeded


@seeded(150)
@given(problems())
def test_the_solver_agrees_with_exhaustive_search(problem):
    mapping, best = solve(problem, workers=1), optimum(problem)
    assert mapping.status == ("infeasible" if best is None else "optimal")
    assert best is None or mapping.objective == approx(best, rel=2e-4, abs=1e-6)
