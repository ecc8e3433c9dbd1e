"""The solver's verdicts on benchmark deals 1 to 1,000, which come with the package.

benchmarks/verdicts.py makes them.
"""

from functools import cache
from pathlib import Path
from typing import Unpack

from solitaire_agents import shipped
from solitaire_agents.common.rows import read_rows
from solitaire_agents.evaluation.survey import COLUMNS, Survey, Verdict
from solitaire_env import RuleOptions, games
from solitaire_env.engine.variant import Variant

BENCHMARK_DEALS = range(1, 1001)


def verdict_file(variant: Variant) -> Path:
    """The file that holds the shipped verdicts for this rule set and head start, if there are any."""
    head_start = f"-head-start-{variant.head_start}" if variant.head_start else ""
    return shipped.VERDICTS / f"{games.plain_name(variant.game_id)}-{variant.rules}{head_start}.csv"


@cache
def shipped_verdicts(variant: Variant) -> dict[int, Verdict]:
    """The shipped verdicts by deal. There are none unless `redeals` and `when_stuck` have their defaults."""
    plain = Variant.of(variant.game_id, {"rules": variant.rules, "head_start": variant.head_start})
    if variant != plain or not verdict_file(variant).exists():
        return {}
    rows = read_rows(verdict_file(variant), COLUMNS)
    return {row["deal"]: Verdict.from_row(row) for row in rows}


def benchmark_verdicts(game_id: str, **options: Unpack[RuleOptions]) -> Survey:
    """Get the solver's verdicts on deals 1 to 1,000, which come with the package, without solving anything.

    Args:
        game_id: The game or task, such as `"Indefatigable-v0"` or `"shady-lanes-hard"`.
        **options: `rules` and `head_start`, as for `Game`. Each rule set and each task has verdicts, and so has
            `standard` Shady Lanes at head starts 1 to 9.

    Returns:
        A verdict for each deal.

    Raises:
        ValueError: If none are shipped for these options. `solve_deals` finds them.
    """
    variant = Variant.of(game_id, dict(options))
    if not shipped_verdicts(variant):
        raise ValueError(f"no verdicts are shipped for {variant}: use solve_deals")
    return Survey(variant, list(shipped_verdicts(variant).values()))
