from fatbit.runtime import open_bundle
from tests.service.harness import easy_problem, refusal


def test_a_bundle_can_be_asked_for_with_a_selector(http):
    path = f"/v1/mappings/{http.post('/v1/mappings', json=easy_problem()).json()['id']}/bundle"
    assert "from 100 to" in refusal(http.get(path, params={"selector": 5}), 422)["detail"]
    bundle = open_bundle(http.get(path, params={"selector": 100}, timeout=300).raise_for_status().content)
    assert {plan.placements["detector"].processor for plan in bundle.selector.plans} == {"npu", "gpu"}
