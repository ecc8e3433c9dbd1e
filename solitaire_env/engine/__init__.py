"""A game, compiled: its kernels, its variants, one episode of it, dealing and searching."""

from solitaire_env._shared.old_paths import old_names

__getattr__ = old_names(__name__)
