"""Rounds of annealing: most from newly chosen hosts, which matter most, and some from the best plan."""

from itertools import count
from random import Random

from ..heuristics.construction import Paced, realise
from ..ledger import Ledger
from ..options import Option
from ..plan import Draft
from .annealer import Annealer
from .hosts import HostChoice

FIRST_SWEEPS, FIRST_CHOICE_S = 50, 1
EFFORTS = (1, 1.5, 2, 3)  # by round, times those two. The last goes on
TIME_SHARE = 0.7  # of what is left, for a run to cool in
HEADROOMS = (0.02, 0.05, 0.01, 0.08, 0.03, None)  # in turn. None starts from the best plan


class Rounds:
    """Threads share it. They choose hosts side by side, which runs no Python, and take turns to anneal."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger, self._numbers = ledger, count()

    def play(self) -> float:
        """One round, in the modes of the best plan. Says by what share it beat that plan."""
        ledger, number = self.ledger, next(self._numbers)
        effort, headroom = EFFORTS[min(number, len(EFFORTS) - 1)], HEADROOMS[number % len(HEADROOMS)]
        draft = ledger.best or Draft()
        if headroom and all((choices := self._choices(draft)[1]).values()):
            choice = HostChoice(ledger, choices, headroom, Random(number))
            draft = Draft(choice.solve(min(FIRST_CHOICE_S * effort, ledger.left_s / 4)), draft.modes)
            if draft.options and not number:  # a fair plan at once, in case time runs out
                realise(ledger, draft, 0)
        paced, choices = self._choices(draft)
        options = paced.twins(draft.options)
        with ledger.turn:
            complete = all(options.get(name) in each for name, each in choices.items())
            if ledger.over() or not complete or not ledger.can_set_up():
                return 0
            annealer = Annealer(ledger, options, choices, paced, number)
            return annealer.run(round(FIRST_SWEEPS * effort), TIME_SHARE * ledger.left_s)

    def _choices(self, draft: Draft) -> tuple[Paced, dict[str, list[Option]]]:
        """Boards keep the draft's pace, and tasks that are tied keep the variant that they have agreed on."""
        instance, hosts = self.ledger.instance, {option.processor for option in draft.options.values()}
        paced = Paced(self.ledger.whole, instance.boards.first_modes | draft.modes, hosts or instance.processors)
        choices = {name: paced.choices(name) for name in instance.tasks}
        for name in instance.ties:
            agreed = draft.options.get(name)
            choices[name] = [option for option in choices[name] if agreed and option.variant is agreed.variant]
        return paced, choices
