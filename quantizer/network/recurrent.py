"""LSTM, GRU and plain RNN, as one loop over time with three kinds of cell."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import linear

State = tuple[Tensor, ...]
# From the input's share of the gates, the recurrent weights, their bias and the last state, to the next state.
Cell = Callable[[Tensor, Tensor, Tensor, State], State]


def lstm(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    hidden: Tensor | None = None,
    memory: Tensor | None = None,
    *,
    input_forget: int = 0,
    activations: Sequence[str] = (),
    **options: str,
) -> State:
    def cell(gates: Tensor, r: Tensor, bias: Tensor, state: State) -> State:
        admit, emit, keep, candidate = (gates + linear(state[0], r, bias)).chunk(4, -1)
        memory = keep.sigmoid() * state[1] + admit.sigmoid() * candidate.tanh()
        return emit.sigmoid() * memory.tanh(), memory

    if input_forget:
        raise NotImplementedError
    _check_usual(activations, ["Sigmoid", "Tanh", "Tanh"])
    return _unroll(cell, x, w, r, bias, lengths, (hidden, memory), **options)  # type: ignore


def gru(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    hidden: Tensor | None = None,
    *,
    linear_before_reset: int = 0,
    activations: Sequence[str] = (),
    **options: str,
) -> State:
    def cell(gates: Tensor, r: Tensor, bias: Tensor, state: State) -> State:
        (hidden,), cut = state, 2 * r.shape[1]
        keep, reset = (gates[:, :cut] + linear(hidden, r[:cut], bias[:cut])).sigmoid().chunk(2, -1)
        if linear_before_reset:
            recalled = reset * linear(hidden, r[cut:], bias[cut:])
        else:
            recalled = linear(reset * hidden, r[cut:], bias[cut:])
        return (torch.lerp((gates[:, cut:] + recalled).tanh(), hidden, keep),)

    _check_usual(activations, ["Sigmoid", "Tanh"])
    return _unroll(cell, x, w, r, bias, lengths, (hidden,), **options)  # type: ignore


def rnn(
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    hidden: Tensor | None = None,
    *,
    activations: Sequence[str] = (),
    **options: str,
) -> State:
    def cell(gates: Tensor, r: Tensor, bias: Tensor, state: State) -> State:
        return ((gates + linear(state[0], r, bias)).tanh(),)

    _check_usual(activations, ["Tanh"])
    return _unroll(cell, x, w, r, bias, lengths, (hidden,), **options)  # type: ignore


def _check_usual(activations: Sequence[str], usual: list[str]) -> None:
    if list(activations) not in ([], usual, usual * 2):
        raise NotImplementedError


def _unroll(
    cell: Cell,
    x: Tensor,
    w: Tensor,
    r: Tensor,
    bias: Tensor | None,
    lengths: Tensor | None,
    initial: Sequence[Tensor | None],
    hidden_size: int = 0,
    direction: str = "forward",
    layout: int = 0,
) -> State:
    """Every hidden state as (time, direction, batch, units), then each part of the last state."""
    if layout or (lengths is not None and (lengths != len(x)).any()):
        raise NotImplementedError
    bias = x.new_zeros(len(w), 2 * w.shape[1]) if bias is None else bias
    histories, finals = [], []
    for way, order in enumerate({"forward": [1], "reverse": [-1], "bidirectional": [1, -1]}[direction]):
        input_bias, recurrent_bias = bias[way].chunk(2)
        state = tuple(x.new_zeros(x.shape[1], r.shape[2]) if part is None else part[way] for part in initial)
        history, weight = [], r[way]
        for gates in linear(x, w[way], input_bias).unbind()[::order]:
            state = cell(gates, weight, recurrent_bias, state)
            history.append(state[0])
        histories.append(torch.stack(history[::order]))
        finals.append(state)
    return torch.stack(histories, 1), *map(torch.stack, zip(*finals, strict=True))
