"""The search that plays games out with a quick policy, and the tuning of that policy."""

from solitaire_env._shared.old_paths import old_names

__getattr__ = old_names(__name__)
