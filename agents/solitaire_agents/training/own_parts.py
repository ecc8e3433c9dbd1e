"""The Python objects that a user adds to a run. `run.json` names them, and never holds their code."""

import inspect
import os
import reprlib
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from solitaire_agents.networks.own_policy import name_of, recall_policy, record_policy
from solitaire_env.utils.checks import is_sequence

#: Is given each new row of the log, and stops the run by returning False.
RowCallback = Callable[[dict[str, float]], bool | None]
#: The keys of a `record` that are not the names of settings.
_PARTS = ("policy", "policy_kwargs", "wrapper", "callback", "deals")


def is_object(value: Any) -> bool:
    """Whether `value` is more than None, a name or a path, so that `run.json` cannot hold it."""
    return not (value is None or isinstance(value, str | os.PathLike))


def as_text(value: Any) -> str | None:
    """A name or a path as a string, and an object as its name in angle brackets."""
    if is_object(value):
        return f"<{name_of(value)}>"
    if isinstance(value, os.PathLike) and not os.path.dirname(value):
        return os.path.join(os.curdir, value)  # So that Path("value") is not taken for the shipped agent.
    return None if value is None else os.fspath(value)


@dataclass(frozen=True)
class OwnParts:
    """The arguments of `train` that `run.json` cannot hold."""

    policy: type | None = None
    policy_kwargs: Mapping[str, Any] | None = None
    wrapper: Callable[[Any], Any] | None = None
    #: Stable-Baselines3's callbacks, which it calls at every step.
    step_callbacks: tuple[Any, ...] = ()
    row_callbacks: tuple[RowCallback, ...] = ()
    #: Start positions to train on, as the option `deals` takes them, a hash of them, and their `deal_order`.
    starts: Any = None
    starts_digest: str = ""
    deal_order: str = "listed"
    #: The objects that were given for settings of type `Any`, by name. Such a setting then holds `as_text` of its
    #: object, so a learner reads `own.objects.get("teacher", settings.teacher)`.
    objects: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, policy: Any, policy_kwargs: Any, wrapper: Any, callback: Any) -> Self:
        """Check the arguments, and sort the callbacks into their two kinds."""
        if policy is not None and not isinstance(policy, type):
            raise TypeError(f"policy must be a name such as 'mlp', or a policy class, not {reprlib.repr(policy)}")
        if policy_kwargs is not None and not isinstance(policy_kwargs, Mapping):
            raise TypeError(f"policy_kwargs must be a dict, not {reprlib.repr(policy_kwargs)}")
        if wrapper is not None and not callable(wrapper):
            raise TypeError(f"wrapper must be a function from a VecEnv to a VecEnv, not {reprlib.repr(wrapper)}")
        callbacks = callback if is_sequence(callback) else [] if callback is None else [callback]
        by_step = tuple(each for each in callbacks if _is_for_sb3(each))
        by_row = tuple(each for each in callbacks if not _is_for_sb3(each))
        return cls(policy, _plain(policy_kwargs) or None, wrapper, by_step, by_row)

    def record(self) -> dict[str, Any]:
        """What `run.json` keeps of them. It is empty if there are none."""
        record = record_policy(self.policy, self.policy_kwargs)
        if self.wrapper is not None:
            record["wrapper"] = name_of(self.wrapper)
        if callbacks := self.step_callbacks + self.row_callbacks:
            record["callback"] = ", ".join(map(name_of, callbacks))
        if self.starts is not None:
            record["deals"] = {
                "positions": len(self.starts),
                "digest": self.starts_digest,
                "deal_order": self.deal_order,
            }
        return record | {name: name_of(each) for name, each in self.objects.items()}

    def recalled(self, record: Mapping[str, Any], folder: object) -> Self:
        """These parts, as passed in again to resume the run in `folder`, completed from its `record`."""
        policy_kwargs = recall_policy(record, self.policy, self.policy_kwargs, folder)
        passed = self.record()
        for name in ("wrapper", *(record.keys() | passed.keys()).difference(_PARTS)):
            if name in record and name not in passed:
                raise ValueError(
                    f"{folder} was trained with your {name} {record[name]}, and loading runs no code: "
                    f"pass it in again in Python, as resume(folder, {name}=...)"
                )
            if name in passed and name not in record:
                raise ValueError(f"{folder} was trained with no {name} of your own, so it cannot be resumed with one")
            if name in self.objects and passed[name] != record[name]:
                raise ValueError(f"{folder} was trained with the {name} {record[name]}, not with {passed[name]}")
        stored = record.get("deals", {})
        # Earlier releases stored no digest.
        if any(stored.get(key) != passed.get("deals", {}).get(key) for key in {"positions", *stored} - {"deal_order"}):
            which = "other than these" if stored and self.starts is not None else "of your own"
            raise ValueError(
                f"{folder} was trained on {stored.get('positions', 'no')} start positions {which}: "
                "pass the same in again in Python, as resume(folder, deals=...)"
            )
        if "callback" in record and "callback" not in passed:
            warnings.warn(
                f"{folder} was started with the callback {record['callback']}, and goes on without it: "
                "resume(folder, callback=...) takes it again",
                stacklevel=3,
            )
        return replace(self, policy_kwargs=policy_kwargs or None, deal_order=stored.get("deal_order", "listed"))


def _plain(value: Any) -> Any:
    """`value` with Python's dicts, lists and numbers in place of those of OmegaConf and NumPy."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if is_sequence(value) and not isinstance(value, tuple | np.ndarray):
        return [_plain(each) for each in value]
    return value.item() if isinstance(value, np.generic) else value


def _is_for_sb3(callback: Any) -> bool:
    """Whether it is a `BaseCallback`, or SB3's older kind: a function of the locals and the globals."""
    if not isinstance(callback, type):
        if hasattr(callback, "on_step"):
            return True
        for count in (1, 2):
            try:
                inspect.signature(callback).bind(*[None] * count)
            except TypeError:
                continue
            except ValueError:  # Some built-in functions, such as print, have no signature.
                return False
            return count == 2
    raise TypeError(f"a callback is a function of the log's row, or an SB3 callback, not {reprlib.repr(callback)}")
