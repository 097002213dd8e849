"""The one scorer: a variant's exported file against the original's, in ONNX Runtime under its default settings."""

from functools import cached_property
from math import prod, sqrt

import numpy as np
import onnx
import torch

from ...graph import open_session
from ...schemas import InputError
from ...schemas.models import ModelFacts
from ...schemas.variants import Metric, TestScore
from ..feeds import Selection
from .drop import Z_TWO_SIDED, Classifier, Estimate, are_probabilities, counted_drop, standard_error

Outputs = list[np.ndarray]
"""Each of a model's outputs, with a first axis that counts samples."""


def default_metric(labels: np.ndarray | None, facts: ModelFacts) -> Metric:
    if labels is None:
        return "agreement"
    output = facts.outputs[0]
    one_quantity = "float" in output.dtype and prod(output.sample_shape) == labels[0].size and labels.max() > 1
    return "classification" if labels.dtype.kind == "i" and not one_quantity else "regression"


class Scorer:
    """Scores files on one selection of samples. The original runs only once."""

    def __init__(self, original: onnx.ModelProto, selection: Selection, metric: Metric) -> None:
        self.original, self.selection, self.metric = original, selection, metric
        if metric == "classification" and (selection.labels is None or selection.labels.dtype.kind != "i"):
            raise InputError("metric", "classification needs whole-number labels. Add them, or ask for agreement.")

    @cached_property
    def float_outputs(self) -> Outputs:
        outputs = self._run(self.original)
        if any(np.isnan(output).any() for output in outputs):
            raise InputError("dataset", "the float model gives NaN on these samples. Check their scale and layout.")
        return outputs

    @cached_property
    def float_scores(self) -> np.ndarray:
        return self._scores(self.float_outputs)

    def estimate(self, variant: bytes) -> Estimate:
        """The drop, sample by sample against the float model."""
        outputs = self._run(variant)
        drops = self.float_scores - self._scores(outputs)
        if self.metric == "classification" and "float" in outputs[0].dtype.name:
            drop, margin = self._classifier.drop(self._class_scores(outputs), drops)
        else:
            drop, margin = counted_drop(drops)
        below_zero = min(0, self.float_scores.mean())  # An untrained model's R² is reported as 0.
        return Estimate(float(np.clip(self.float_scores.mean(), 0, 1)), float(drop - below_zero), margin)

    def test(self, variant: bytes) -> TestScore:
        accuracy, interval = _with_interval(self._scores(self._run(variant)))
        float_accuracy, float_interval = _with_interval(self.float_scores)
        return TestScore(
            samples=len(self.selection),
            accuracy=accuracy,
            interval=interval,
            float_accuracy=float_accuracy,
            float_interval=float_interval,
        )

    @property
    def near_chance(self) -> bool:
        """Whether the float model does little better than answers that ignore the sample would."""
        labels, accuracy = self.selection.labels, self.float_scores.mean()
        if self.metric != "classification" or labels is None:
            return bool(accuracy <= 0)
        classes, counts = np.unique(labels, return_counts=True)
        answers = self._answers(self.float_outputs)
        chance = sum(
            count / labels.size * (answers == label).mean() for label, count in zip(classes, counts, strict=True)
        )
        return bool(accuracy - chance < 0.15 * (1 - chance))

    def _run(self, model: onnx.ModelProto | bytes) -> Outputs:
        session, facts = open_session(model, threads=torch.get_num_threads()), self.selection.facts
        columns: list[list[np.ndarray]] = [[] for _ in facts.outputs]
        for batch in self.selection.batches():
            count = len(batch.indices)
            for column, result in zip(columns, map(np.asarray, session.run(None, batch.arrays)), strict=True):
                by_sample = result.shape[:1] == (facts.batch_size or count,)
                column.extend(result[:count] if by_sample else [result] * count)
        return [_stacked(column) for column in columns]

    def _scores(self, outputs: Outputs) -> np.ndarray:
        """Each sample's score, whose mean is the accuracy."""
        labels = self.selection.labels
        if self.metric == "classification":
            assert labels is not None
            return (self._answers(outputs) == labels.reshape(len(labels), -1)).mean(1)
        if self.metric == "regression" and labels is not None:
            _check_size(outputs[0], labels, outputs[0].size == labels.size)
            return _explained(outputs[0].reshape(labels.shape), labels)
        if self.metric == "reconstruction":
            source = self.selection.facts.inputs[0].name
            inputs = self.selection.samples.take(self.selection.indices)[source]
            if outputs[0].size != inputs.size:
                raise InputError(
                    "metric", "reconstruction needs a first output of the first input's size. Ask for another."
                )
            return _explained(outputs[0].reshape(inputs.shape), inputs)
        pairs = zip(outputs, self.float_outputs, strict=True)
        return np.mean([self._agreement(output, reference) for output, reference in pairs], axis=0)

    def _agreement(self, output: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """The same class for probabilities, the variance explained for quantities, and both for what may be either."""
        if output.shape != reference.shape:
            output, reference = np.split(_stacked([*output, *reference]), 2)
        if "float" not in reference.dtype.name:
            return (output == reference).reshape(len(output), -1).mean(1)
        rebuilds_input = any(i.sample_shape == reference.shape[1:] for i in self.selection.facts.inputs)
        if self.metric == "regression" or reference.ndim != 2 or reference.shape[1] < 2 or rebuilds_input:
            return _explained(output, reference)
        same_class = output.argmax(1) == reference.argmax(1)
        return same_class * (1.0 if are_probabilities(reference) else _explained(output, reference).clip(0))

    def _answers(self, outputs: Outputs) -> np.ndarray:
        """The class for each sample and each of its labelled places."""
        if "float" in outputs[0].dtype.name:
            return self._class_scores(outputs).argmax(-1)
        return outputs[0].reshape(len(outputs[0]), -1)

    def _class_scores(self, outputs: Outputs) -> np.ndarray:
        """The first output as (samples, labelled places, classes). A lone score becomes those of two classes."""
        scores, labels = outputs[0], self.selection.labels
        assert labels is not None
        _check_size(scores, labels, scores.size % labels.size == 0)
        if labels.ndim > 1 and scores.shape[2:] == labels.shape[1:]:
            scores = np.moveaxis(scores, 1, -1)
        scores = scores.reshape(len(labels), labels[0].size, -1)
        if scores.shape[2] == 1:
            is_probability = self.float_outputs[0].min() >= 0 and self.float_outputs[0].max() <= 1
            scores = np.concatenate([1 - scores if is_probability else 0 * scores, scores], 2)
        if not 0 <= labels.min() <= labels.max() < scores.shape[2]:
            raise InputError(
                "dataset",
                f"its labels run from {labels.min()} to {labels.max()}, but the model has {scores.shape[2]} classes. "
                "Number them from 0, in the order of the model's outputs.",
            )
        return scores

    @cached_property
    def _classifier(self) -> Classifier:
        return Classifier(self._class_scores(self.float_outputs), self.float_scores.mean())


def _stacked(samples: list[np.ndarray]) -> np.ndarray:
    """One array for all, padded with zeros where the samples differ in size, as lists of detections do."""
    shape = np.max([sample.shape for sample in samples], axis=0).astype(int)
    stacked = np.zeros((len(samples), *shape), samples[0].dtype)
    for number, sample in enumerate(samples):
        stacked[(number, *map(slice, sample.shape))] = sample
    return stacked


def _check_size(output: np.ndarray, labels: np.ndarray, fits: bool) -> None:
    if not fits:
        raise InputError(
            "dataset",
            f"each label has shape {list(labels.shape[1:])}, but the model's first output has "
            f"{list(output.shape[1:])}. Give labels that match it, or ask for the metric agreement.",
        )


def _explained(output: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each sample's share of R². Outputs that hardly vary are judged against a hundredth of their size instead."""
    output, truth = (
        np.nan_to_num(x.reshape(len(x), -1).astype(np.float32), posinf=0, neginf=0) for x in (output, truth)
    )
    variance = max(truth.var(0).sum(), 1e-4 * np.square(truth).sum(1).mean(), 1e-30)
    return 1 - np.square(output - truth).sum(1, dtype=np.float64) / variance


def _with_interval(scores: np.ndarray) -> tuple[float, tuple[float, float]]:
    """The mean and its 95% interval: Wilson's for right-or-wrong scores, else the normal one."""
    mean, count = scores.mean(), len(scores)
    centre, reach = mean, Z_TWO_SIDED * standard_error(scores)
    if np.isin(scores, (0, 1)).all():
        pull = Z_TWO_SIDED**2 / count
        centre, reach = (mean + pull / 2) / (1 + pull), sqrt(reach**2 + pull**2 / 4) / (1 + pull)
    low, mean, high = np.clip([centre - reach, mean, centre + reach], 0, 1).tolist()
    return mean, (min(low, mean), max(high, mean))
