import torch

from fatbit.quantizer.augmentation import with_copies


def test_copies_move_only_along_axes_whose_places_are_alike():
    bands, frames = torch.tensor([-100.0, *[0] * 15]), torch.arange(16.0)[:, None] / 100
    x = (bands + frames).expand(4, 1, 16, 16)
    copies = [feed["x"] for feed in with_copies([{"x": x}], 8)]
    assert len(copies) == 8
    assert all(torch.allclose(copy, x, atol=0.03) for copy in copies)
    assert not all(torch.equal(copy, x) for copy in copies)
