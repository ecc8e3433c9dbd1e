"""The part of legacy.py that is about agents."""

OLD_MODULES = ("baselines", "learned", "search")
HOMES = {
    "GreedyAgent": "players.baselines",
    "RandomAgent": "players.baselines",
    "SearchAgent": "players.search",
    "_unpack": "players.learned",
}
