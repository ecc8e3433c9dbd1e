"""Turning a missing optional package into an error that names the extra to install."""

from collections.abc import Iterator
from contextlib import contextmanager

_AGENTS = ("torch", "stable_baselines3", "sb3_contrib", "tensorboard", "matplotlib", "pandas")
_EXTRA_OF = dict.fromkeys(_AGENTS, "agents") | {"ray": "ray"}


@contextmanager
def explained() -> Iterator[None]:
    """If an import in the block fails for want of an optional package, say which extra installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRA_OF:
            raise
        raise ModuleNotFoundError(
            f"this needs {package}, from the {_EXTRA_OF[package]} extra: "
            f'run pip install ".[{_EXTRA_OF[package]}]" in a checkout of solitaire-env',
            name=package,
        ) from None
