"""The Python objects that a user adds to a run. `run.json` names them and never holds their code."""

import inspect
import os
import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from solitaire_agents.networks.own_policy import name_of, record_policy
from solitaire_agents.training.digests import code_digest
from solitaire_env.env.options import DealsOption
from solitaire_env.utils.checks import is_sequence

#: Is given each new row of the log, and stops the run by returning False.
RowCallback = Callable[[dict[str, float]], bool | None]


@dataclass(frozen=True, kw_only=True)
class UserObjects:
    """The arguments of `train` that JSON cannot hold, so that `resume` takes them again."""

    policy: type | None = None
    policy_kwargs: dict[str, Any] = field(default_factory=dict)
    wrapper: Callable[[Any], Any] | None = None
    #: Stable-Baselines3's callbacks, which it calls at every step. They can change what is learned.
    step_callbacks: tuple[Any, ...] = ()
    #: These can only stop the run.
    row_callbacks: tuple[RowCallback, ...] = ()
    start_positions: DealsOption | None = None
    #: These two are None where the run names them by text.
    teacher: object = None
    start_from: object = None

    @classmethod
    def of(
        cls,
        *,
        policy: object = None,
        policy_kwargs: object = None,
        wrapper: object = None,
        callback: Any = None,
        teacher: object = None,
        start_from: object = None,
    ) -> Self:
        """Check these arguments of `train`, and sort the callbacks into their two kinds."""
        if policy is not None and not isinstance(policy, type):
            raise TypeError(f"policy must be a name such as 'mlp', or a policy class, not {reprlib.repr(policy)}")
        if policy_kwargs is not None and not isinstance(policy_kwargs, Mapping):
            raise TypeError(f"policy_kwargs must be a dict, not {reprlib.repr(policy_kwargs)}")
        if wrapper is not None and not callable(wrapper):
            raise TypeError(f"wrapper must be a function from a VecEnv to a VecEnv, not {reprlib.repr(wrapper)}")
        callbacks = [] if callback is None else [callback]
        if is_sequence(callback):
            callbacks = list(callback)
        return cls(
            policy=policy,
            policy_kwargs=_plain(policy_kwargs or {}),
            wrapper=wrapper,
            step_callbacks=tuple(callback for callback in callbacks if _is_for_sb3(callback)),
            row_callbacks=tuple(callback for callback in callbacks if not _is_for_sb3(callback)),
            teacher=teacher if is_object(teacher) else None,
            start_from=start_from if is_object(start_from) else None,
        )

    def names(self) -> dict[str, Any]:
        """Return what `run.json` calls the policy, the wrapper, the callbacks and the teacher, where there are any."""
        names = record_policy(self.policy, self.policy_kwargs)
        if self.wrapper is not None:
            names["wrapper"] = name_of(self.wrapper)
        if callbacks := self.step_callbacks + self.row_callbacks:
            names["callback"] = ", ".join(map(name_of, callbacks))
        if self.teacher is not None:
            names["teacher"] = name_of(self.teacher)
        return names

    def digests(self) -> dict[str, str]:
        """Return a hash of the code of each object that can change the weights. `sources` hashes the agents."""
        code = {"policy": self.policy, "wrapper": self.wrapper, "callback": self.step_callbacks}
        code["policy_kwargs"] = tuple(value for _, value in sorted(self.policy_kwargs.items()) if callable(value))
        return {name: code_digest(thing) for name, thing in code.items() if thing not in (None, ())}


def is_object(value: object) -> bool:
    """Return whether `value` is more than None, a name or a path."""
    return not (value is None or isinstance(value, str | os.PathLike))


def as_text(agent: object) -> str | None:
    """Return an agent as `run.json` holds it: a name or a path as it is, and an object's name in angle brackets."""
    if agent is None or isinstance(agent, str):
        return agent
    if not isinstance(agent, os.PathLike):
        return f"<{name_of(agent)}>"
    path: str = os.fspath(agent)
    # Path("value") must not be taken for the shipped agent.
    return path if os.path.dirname(path) else os.path.join(os.curdir, path)


def _plain(value: Any) -> Any:
    """Return `value` with Python's dicts, lists and numbers in place of those of OmegaConf and NumPy."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if is_sequence(value) and not isinstance(value, tuple | np.ndarray):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _is_for_sb3(callback: Any) -> bool:
    """Return whether it is a `BaseCallback`, or SB3's older kind: a function of the locals and the globals."""
    if not isinstance(callback, type):
        if hasattr(callback, "on_step"):
            return True
        if _accepts(callback, 1):
            return False
        if _accepts(callback, 2):
            return True
    raise TypeError(f"a callback is a function of the log's row, or an SB3 callback, not {reprlib.repr(callback)}")


def _accepts(function: Any, arguments: int) -> bool:
    try:
        inspect.signature(function).bind(*range(arguments))
    except TypeError:
        return False
    except ValueError:  # Some built-in functions have no signature.
        pass
    return True
