"""The first release's import paths, which keep working. Old pickles and SB3 zips name them too."""

from solitaire_env._shared.old_paths import keep_importable

#: Each old module, and the modules that hold its names.
MOVES = {
    "base": ("players.base",),
    "baselines": ("players.baselines",),
    "cluster": ("jobs.cluster",),
    "evaluation": ("evaluation.scoring",),
    "extras": ("_extras",),
    "intervals": ("evaluation.intervals",),
    "jobs": ("jobs.chunks", "jobs.tasks"),
    "learned": ("players.learned",),
    "loading": ("players.loading", "players.user"),
    "logs": ("training.logs", "training.curves"),
    "loopback": ("jobs.loopback",),
    "networks": ("policy.weight_files", "policy.tensor_files"),
    "pile_network": ("policy.pile_network",),
    "policy": ("policy.card_policy",),
    "processes": ("jobs.processes",),
    "progress": ("jobs.progress",),
    "report": ("evaluation.report", "evaluation.comparison"),
    "rllib_example": ("examples.rllib",),
    "rollouts": ("players.rollouts",),
    "rows": ("jobs.rows",),
    "runs": ("training.runs", "training.settings", "policy.shape"),
    "search": ("players.search",),
    "survey": ("evaluation.survey",),
    "training": ("training.api", "training.trainer"),
    "training_env": ("training.shaping",),
    "tuning": ("players.tuning",),
    "vec_env": ("training.vec_env",),
    "verdicts": ("evaluation.verdicts",),
}

keep_importable("solitaire_agents", MOVES)
