"""The value player: its network, its search up to the next hidden card, and its look-ahead past that card."""

from solitaire_env._shared.old_paths import old_names

__getattr__ = old_names(__name__)
