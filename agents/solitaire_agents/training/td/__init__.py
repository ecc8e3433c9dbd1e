"""TD(λ) learning of a value network."""

from solitaire_env._shared.old_paths import old_names

__getattr__ = old_names(__name__)
