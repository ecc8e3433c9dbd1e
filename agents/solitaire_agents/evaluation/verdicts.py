"""The solver's verdicts on benchmark deals 1 to 1,000, which come with the package.

To write them all again, in a checkout: python -m solitaire_agents.evaluation.verdicts
"""

from functools import cache
from pathlib import Path
from typing import Unpack

import solitaire_env
from solitaire_agents.evaluation.survey import COLUMNS, Survey, Verdict, solve_deals
from solitaire_agents.jobs.rows import read_rows
from solitaire_env import RuleOptions, games
from solitaire_env.engine.variant import Variant

BENCHMARK_DEALS = range(1, 1001)
_PACKAGE = Path(solitaire_env.__file__).parent
# A wheel holds them in the package, and a checkout in seeds/.
FOLDER = next(filter(Path.is_dir, [_PACKAGE / "seeds"]), _PACKAGE.parent / "seeds" / "verdicts")


def verdict_file(variant: Variant) -> Path:
    """Where the verdicts for this rule set and head start lie, if they are shipped."""
    rung = f"-head-start-{variant.head_start}" if variant.head_start else ""
    return FOLDER / f"{games.plain_name(variant.game_id)}-{variant.rules}{rung}.csv"


@cache
def shipped_verdicts(variant: Variant) -> dict[int, Verdict]:
    """The shipped verdicts by deal. There are none unless `redeals` and `when_stuck` have their defaults."""
    plain = Variant.of(variant.game_id, {"rules": variant.rules, "head_start": variant.head_start})
    if variant != plain or not verdict_file(variant).exists():
        return {}
    rows = read_rows(verdict_file(variant), COLUMNS)
    return {row["deal"]: Verdict(row["deal"], row["status"], row["cards"]) for row in rows}


def benchmark_verdicts(game_id: str, **options: Unpack[RuleOptions]) -> Survey:
    """Get the solver's verdicts on deals 1 to 1,000, which come with the package, without solving anything.

    Args:
        game_id: The game, such as `"Indefatigable-v0"` or `"shady-lanes"`.
        **options: `rules` and `head_start`, as for `Game`. Every rule set has verdicts with no head start.

    Returns:
        A verdict for each deal.

    Raises:
        ValueError: If none are shipped for these options. `solve_deals` finds them.
    """
    variant = Variant.of(game_id, dict(options))
    if not shipped_verdicts(variant):
        raise ValueError(f"no verdicts are shipped for {variant}: use solve_deals")
    return Survey(variant, list(shipped_verdicts(variant).values()))


def main() -> None:
    """Solve the deals of every file of verdicts again, and replace it."""
    import argparse

    from solitaire_agents.jobs.processes import all_cores

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workers", type=int, default=all_cores(), help="processes (default: all cores)")
    workers = parser.parse_args().workers
    for game_id in games.REGISTRY:
        for rules in games.find(game_id).RULE_SETS:
            stem = verdict_file(Variant.of(game_id, {"rules": rules})).stem
            rungs = (path.stem.rpartition("-")[2] for path in FOLDER.glob(f"{stem}-head-start-*.csv"))
            for head_start in [0, *sorted(int(rung) for rung in rungs if rung.isdecimal())]:
                options: RuleOptions = {"rules": rules, "head_start": head_start}
                path = verdict_file(Variant.of(game_id, dict(options)))
                unfinished = path.with_suffix(".part.csv")
                print(solve_deals(game_id, BENCHMARK_DEALS, out=unfinished, workers=workers, **options))
                unfinished.replace(path)


if __name__ == "__main__":
    main()
