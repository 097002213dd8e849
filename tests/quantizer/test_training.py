import pytest
import torch

from fatbit.quantizer import training


def fit(checkpoint, steps_seen, fail_at=None):
    weight = torch.zeros(3, requires_grad=True)

    def loss(step):
        if step == fail_at:
            raise KeyboardInterrupt
        steps_seen.append(step)
        return (weight - 1 - torch.randn(3)).square().sum()

    training.train(torch.optim.Adam([weight], lr=0.1), loss, 20, checkpoint=checkpoint)
    return weight


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    checkpoint, steps_seen = tmp_path / "folder" / "run.npz", []
    with pytest.raises(KeyboardInterrupt):
        fit(checkpoint, steps_seen, fail_at=12)
    assert torch.equal(fit(checkpoint, steps_seen), fit(None, []))
    assert steps_seen == list(range(20))
    assert not checkpoint.exists()
