"""Turns the rounds' values into the cells of a Markdown table."""
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from measure import Timing

Row = list[str]
Rounds = dict[str, list[Timing]]
CONFIDENCE = 0.95


def interval(values: Sequence[float]) -> tuple[float, float]:
    """Where the true median lies, whatever the distribution. Under nine values give their range."""
    ordered, count = sorted(values), len(values)
    dropped = 0
    while sum(math.comb(count, i) for i in range(dropped + 2)) <= (1 - CONFIDENCE) / 2 * 2 ** count:
        dropped += 1
    return ordered[dropped], ordered[-1 - dropped]


def spread(values: Sequence[float], digits: int = 2, unit: str = "") -> str:
    low, high = (f"{bound:.{digits}f}" for bound in interval(values))
    median = f"{statistics.median(values):.{digits}f} {unit}".rstrip()
    return median if len(values) == 1 else f"{median} ({low}{' to ' if '-' in low else '-'}{high})"


@dataclass
class Target:
    limit: float
    aim: float = 0  # where we want more than we must have
    at_least: bool = False

    def cells(self, values: Sequence[float]) -> Row:
        median = round(statistics.median(values), 2)

        def judged(limit: float) -> str:
            met = median >= limit if self.at_least else median <= limit
            return f"{'≥' if self.at_least else '≤'} {limit:g}{'' if met else ', missed'}"

        return [f"{median:.2f}", judged(self.limit), judged(self.aim) if self.aim else ""]


def ratios(rounds: Rounds, tool: str, base: str = "untraced") -> list[float]:
    return [a.wall / b.wall for a, b in zip(rounds[tool], rounds[base])]


def processor_ratios(rounds: Rounds, tool: str, base: str = "untraced") -> list[float]:
    return [a.processor / b.processor for a, b in zip(rounds[tool], rounds[base])]


def all_processor_ratios(rounds: Rounds, tool: str, base: str = "untraced") -> list[float]:
    """The shell that times both programs counts for neither."""
    return [1 + (a.all_processor - b.all_processor) / b.processor
            for a, b in zip(rounds[tool], rounds[base])]


def seconds(rounds: Rounds, tool: str) -> float:
    return statistics.median(timing.wall for timing in rounds[tool])


def print_row(cells: Row) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(cells: Row) -> None:
    print_row(cells)
    print("|---" * len(cells) + "|")
