"""Turns the rounds' values into the cells of a Markdown table."""
import math
import statistics
from collections.abc import Sequence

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


def spread(values: Sequence[float]) -> str:
    low, high = interval(values)
    if len(values) == 1:
        return f"{low:.2f}"
    return f"{statistics.median(values):.2f} ({low:.2f}{' to ' if low < 0 else '-'}{high:.2f})"


def against(values: Sequence[float], target: float, at_least: bool = False) -> Row:
    """A target of 0 is none."""
    if not target:
        return [spread(values), ""]
    median = round(statistics.median(values), 2)
    met = median >= target if at_least else median <= target
    return [spread(values), f"{'≥' if at_least else '≤'} {target:g}{'' if met else ', missed'}"]


def ratios(rounds: Rounds, tool: str, base: str = "untraced") -> list[float]:
    return [a.wall / b.wall for a, b in zip(rounds[tool], rounds[base])]


def processor_ratios(rounds: Rounds, tool: str, base: str = "untraced") -> list[float]:
    return [a.processor / b.processor for a, b in zip(rounds[tool], rounds[base])]


def seconds(rounds: Rounds, tool: str) -> float:
    return statistics.median(timing.wall for timing in rounds[tool])


def all_seconds(rounds: Rounds) -> str:
    return ", ".join(f"{tool} {seconds(rounds, tool):.3g} s" for tool in rounds)


def print_row(cells: Row) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)
