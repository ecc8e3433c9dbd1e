"""A user's policy class and its keyword arguments, as our files record them.

A file holds no code. It names a class, or any other object that JSON cannot hold, and the user passes it in again.
"""

import json
from collections.abc import Mapping
from typing import Any

_OBJECT = "python object"


def name_of(thing: Any) -> str:
    """The name of a class or function, or of an object's class. Its module is left out, as that may be `__main__`."""
    thing = getattr(thing, "func", thing)
    return str(getattr(thing, "__name__", type(thing).__name__))


def record_policy(policy: type | None, policy_kwargs: Mapping[str, Any] | None) -> dict[str, Any]:
    """What a file keeps of them. It is empty if there are none."""
    record: dict[str, Any] = {} if policy is None else {"policy": name_of(policy)}
    if policy_kwargs:
        record["policy_kwargs"] = _storable(dict(policy_kwargs))
    return record


def recall_policy(
    record: Mapping[str, Any], policy: type | None, policy_kwargs: Mapping[str, Any] | None, source: object
) -> dict[str, Any]:
    """Check what a user passes in again against the `record` in the file `source`. Return all the keyword arguments."""
    wanted = record.get("policy")
    stored = record.get("policy_kwargs", {})
    if wanted and policy is None:
        raise ValueError(
            f"{source} was trained with your own class {wanted}, and loading runs no code: "
            f"pass it in again in Python, as policy={wanted}, which load_agent, evaluate and resume take"
        )
    if policy is not None and name_of(policy) != wanted:
        raise ValueError(f"{source} was trained with {wanted or 'a built-in policy'}, not with {name_of(policy)}")
    given = dict(policy_kwargs or {})
    for name, value in given.items():
        if name not in stored or _storable(value) != stored[name]:
            raise ValueError(f"{source} was not trained with this {name} in policy_kwargs: it had {stored or 'none'}")
    if missing := [name for name, value in stored.items() if name not in given and _OBJECT in json.dumps(value)]:
        raise ValueError(
            f"{source} was trained with Python objects as {', '.join(missing)}, and loading runs no code: "
            "pass them in again in Python, in policy_kwargs"
        )
    return {**stored, **given}


def _storable(value: Any) -> Any:
    return json.loads(json.dumps(value, default=lambda thing: {_OBJECT: name_of(thing)}))
