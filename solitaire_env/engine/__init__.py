"""A game, compiled: its kernels, its variants, one episode of it, dealing and searching."""

from solitaire_env.engine.compiler import engine_for

__all__ = ["engine_for"]
