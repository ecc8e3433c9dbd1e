"""The Gymnasium environments, the batch behind the vector envs, and their options and wrappers."""

from solitaire_env.legacy import find_stored_env as __getattr__  # noqa: F401
