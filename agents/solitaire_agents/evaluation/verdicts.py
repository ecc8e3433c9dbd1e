"""The solver's verdicts on benchmark deals 1 to 1,000, which come with the package.

To write them all again, in a checkout: python -m solitaire_agents.verdicts
"""

from functools import cache
from pathlib import Path
from typing import Any

import solitaire_env
from solitaire_agents.evaluation.survey import COLUMNS, Survey, Verdict, solve_deals
from solitaire_agents.jobs.rows import read_rows
from solitaire_env import games
from solitaire_env.engine.variant import Variant

BENCHMARK_DEALS = range(1, 1001)
_PACKAGE = Path(solitaire_env.__file__).parent
# A wheel holds them in the package, and a checkout in seeds/.
FOLDER = next(filter(Path.is_dir, [_PACKAGE / "seeds"]), _PACKAGE.parent / "seeds" / "verdicts")


def verdict_file(variant: Variant) -> Path:
    return FOLDER / f"{games.plain_name(variant.game_id)}-{variant.rules}.csv"


@cache
def shipped_verdicts(variant: Variant) -> dict[int, Verdict]:
    """By deal. Empty unless the options besides `rules` are the defaults."""
    if variant != Variant.of(variant.game_id, {"rules": variant.rules}) or not verdict_file(variant).exists():
        return {}
    rows = read_rows(verdict_file(variant), COLUMNS)
    return {row["deal"]: Verdict(row["deal"], row["status"], row["cards"]) for row in rows}


def benchmark_verdicts(game_id: str, **options: Any) -> Survey:
    variant = Variant.of(game_id, options)
    if not shipped_verdicts(variant):
        raise ValueError(f"no verdicts are shipped for {variant}: use solve_deals")
    return Survey(variant, list(shipped_verdicts(variant).values()))


def main() -> None:
    import argparse

    from solitaire_agents.jobs.processes import all_cores

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workers", type=int, default=all_cores(), help="processes (default: all cores)")
    workers = parser.parse_args().workers
    for game_id in games.REGISTRY:
        for rules in games.find(game_id).RULE_SETS:
            path = verdict_file(Variant.of(game_id, {"rules": rules}))
            unfinished = path.with_suffix(".part.csv")
            print(solve_deals(game_id, BENCHMARK_DEALS, rules=rules, out=unfinished, workers=workers))
            unfinished.replace(path)


if __name__ == "__main__":
    main()
