"""The part of legacy.py that is about reports, scores and verdicts."""

import re
from typing import Any

OLD_MODULES = ("report", "survey", "evaluation.comparison", "evaluation.display")
HOMES = {
    "Comparison": "evaluation.compare",
    "Played": "evaluation.report",
    "Report": "evaluation.report",
    "SeedComparison": "evaluation.compare",
    "Survey": "evaluation.survey",
    "Table": "evaluation.tables",
    "Verdict": "evaluation.survey",
}

#: The versions of the agents that had weights, or searched. None of them looked at the stock, or looped.
_OWN_AGENT_VERSION = re.compile(r"(seed \d+, )?(weights [0-9a-f]{12}|value look-ahead [0-9a-f]{12}|\w+ rollouts)")


def upgrade_row(row: dict[str, Any], version: int) -> dict[str, Any]:
    """Fill in the columns that a row of a report, or of verdicts, lacks in formats 1 and 2.

    `truncated` is left as None, as only a replay of the game can tell it.
    """
    if version == 1:
        row = {"head_start": 0, "truncated": None} | row
    if "agent" in row and "version" in row:
        return upgrade_report_settings(row)
    if "status" in row:
        return {"optimal": was_optimal(row["status"])} | row
    return row


def was_optimal(status: str) -> bool:
    """`optimal` for a verdict that was stored without it. The solver then dropped no position on its way to a proof."""
    return status != "unknown"


def upgrade_report_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Work out how a report's games were played, from the time when only the agent's version said so.

    A user's function saw the stock unless its version says `fair`. A user's network never did, but a report does not
    tell it from a function, so `fair` is None for both: not known.
    """
    version = str(settings["version"])
    marks = version.split(", ")
    is_baseline = settings["agent"] in ("random", "greedy") and re.fullmatch(r"seed \d+", version)
    is_ours = bool(is_baseline or _OWN_AGENT_VERSION.match(version))
    has_no_stock = settings.get("game") == "Indefatigable-v0"

    fair = None
    if is_ours or has_no_stock or "fair" in marks:
        fair = True
    no_repeat = None
    if is_ours or "no_repeat" in marks:
        no_repeat = True
    elif "fair" in marks:
        no_repeat = False
    return {"head_start": 0, "fair": fair, "no_repeat": no_repeat, "temperature": 0.0, "simulations": 0} | settings


def upgrade_benchmark_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """The same for a report among scores of format 1, or in their pickle. The benchmark always played fairly."""
    upgraded = upgrade_report_settings(settings)
    if upgraded["fair"] is None:
        return upgraded | {"fair": True, "no_repeat": True}
    return upgraded


def is_same_agent_name(stored: str, name: str) -> bool:
    """Whether a stored row's agent is the one that is called `name` today. `mlp/seed0` was once just `seed0`."""
    return stored == name or (name.endswith(f"/{stored}") and stored.startswith("seed"))
