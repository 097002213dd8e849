"""Train the five networks of figure 11 of patent JP7725628B2 on stand-in data, and write them beside this file."""

from pathlib import Path

import numpy as np
import onnx
import torch
from signals import BINS, FRAMES, GESTURES, SIDE, TONES, Clip, clip
from torch import Tensor, nn

from fatbit.graph import open_session
from fatbit.quantizer import Quantizer
from fatbit.quantizer.perceptron import perceptron
from fatbit.quantizer.training import train
from fatbit.samples import from_arrays
from fatbit.schemas.methods import Options
from fatbit.schemas.variants import Recipe

FIRST_CLIP = 10**9  # A running system counts its clips from 0.
TRAINING, TEST = 1500, 500
AFRESH = Options(from_scratch=True, epochs=8)
LSTM_STEPS, LSTM_UNITS, BATCH = 250, 16, 32


def image_cnn(channels: int) -> nn.Module:
    layers = nn.Conv2d(channels, 16, 3, 3), nn.ReLU(), nn.Flatten(), nn.Linear(16 * (SIDE // 3) ** 2, GESTURES)
    return nn.Sequential(*layers)


class Listener(nn.Module):
    """From each beat's scores for the tones to scores for the gestures."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm, self.scores = nn.LSTM(TONES, LSTM_UNITS), nn.Linear(LSTM_UNITS, GESTURES)

    def forward(self, tones: Tensor) -> Tensor:
        return self.scores(self.lstm(tones.softmax(1).permute(2, 0, 1))[0][-1])

    def fit(self, tones: np.ndarray, gestures: np.ndarray) -> "Listener":
        def loss(_step: int) -> Tensor:
            batch = torch.randint(TRAINING, [BATCH]).numpy()
            return nn.functional.cross_entropy(self(torch.tensor(tones[batch])), torch.tensor(gestures[batch]))

        train(torch.optim.Adam(self.parameters(), lr=0.05), loss, LSTM_STEPS)
        return self


def make(folder: Path) -> None:
    def trained(
        name: str, model: nn.Module | onnx.ModelProto, inputs: dict[str, np.ndarray], labels: np.ndarray, recipe: Recipe
    ) -> np.ndarray:
        """Writes the network, and returns that file's outputs for the next to learn from."""
        x_train, x_test = ({k: x[part] for k, x in inputs.items()} for part in (slice(TRAINING), slice(TRAINING, None)))
        made = Quantizer(model, from_arrays(x_train, labels[:TRAINING], x_test, labels[TRAINING:])).make(recipe)
        (folder / f"{name}.onnx").write_bytes(made.onnx)
        print(f"{name}: {made.report.precision}, {made.report.weight_kib:.1f} KiB, {made.report.test.accuracy:.1%}")
        session = open_session(made.onnx)
        return session.run(None, {i.name: x for i, x in zip(session.get_inputs(), inputs.values(), strict=True)})[0]

    def bitnet(bits: int) -> Recipe:
        return Recipe(method="bitnet", bits=bits, activation_bits=bits, options=AFRESH)

    torch.manual_seed(0)
    clips = Clip(*map(np.array, zip(*(clip(FIRST_CLIP + n) for n in range(TRAINING + TEST)), strict=True)))
    gestures, binary = clips.gesture, Recipe(method="binary", options=AFRESH)
    audio_cnn = nn.Sequential(nn.Conv1d(BINS, 16, 3, padding=1), nn.ReLU(), nn.Conv1d(16, TONES, 1))
    tones = trained("audio_cnn", audio_cnn, {"audio": clips.audio}, clips.tones, bitnet(4))
    listener = Listener().fit(tones, gestures)
    scores = {
        "video": trained("video_cnn", image_cnn(FRAMES), {"video": clips.video}, gestures, bitnet(8)),
        "audio": trained("audio_lstm", listener, {"tones": tones}, gestures, Recipe(precision="fp32")),
        "depth": trained("depth_bnn", image_cnn(1), {"depth": clips.depth}, gestures, binary),
    }
    trained("fusion_mlp", perceptron(dict.fromkeys(scores, GESTURES), [32, GESTURES]), scores, gestures, bitnet(8))


if __name__ == "__main__":
    make(Path(__file__).parent)
