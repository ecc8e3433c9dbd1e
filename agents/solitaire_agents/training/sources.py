"""The agents that a run learns from: the one whose weights it starts with, and a teacher."""

import hashlib
import os
from collections.abc import Mapping
from typing import Any

from solitaire_agents.networks.files import read_notes
from solitaire_agents.players.adapters import as_agent
from solitaire_agents.players.base import Agent
from solitaire_agents.players.loading import find_weights, load_agent, shipped_name
from solitaire_agents.players.shipped_agent import ShippedAgent
from solitaire_agents.players.user import UserAgent
from solitaire_agents.training.algorithms import ImitationSettings
from solitaire_agents.training.config import RunConfig
from solitaire_agents.training.digests import code_digest
from solitaire_agents.training.user_objects import UserObjects


def load_weights_source(source: object, game_id: str, options: Mapping[str, Any], objects: UserObjects) -> object:
    """Return what `start_from` stands for: an agent with fixed weights, or the user's model."""
    if isinstance(source, str | os.PathLike):
        has_own_class = not shipped_name(source) and "own" in read_notes(find_weights(source))
        if has_own_class:
            options = {**options, "policy": objects.policy, "policy_kwargs": objects.policy_kwargs or None}
        source = load_agent(source, game_id, **options)
    return source.delegate if isinstance(source, ShippedAgent) else source


def load_start(config: RunConfig[Any]) -> object:
    """Return the agent or the model that a run takes its first weights from, or None if it has none."""
    source = config.objects.start_from
    if source is None:
        source = config.start_from
        if source is None:
            return None
        if source.startswith("<"):
            raise ValueError(f"the run started from {source} and has no checkpoint yet: repeat the call that began it")
    return load_weights_source(source, config.game_id, config.play_options, config.objects)


def load_teacher(config: RunConfig[ImitationSettings]) -> Agent:
    """Return the teacher of an imitation run. If it is the user's own, it is shown only reshuffled stocks."""
    settings = config.settings
    source = settings.teacher if config.objects.teacher is None else config.objects.teacher
    teacher = as_agent(source, config.game_id, **config.play_options)
    if settings.temperature != ImitationSettings.temperature and not hasattr(teacher, "action_values"):
        raise ValueError(f"temperature would be ignored, as the teacher {teacher.name} has no action_values")
    if settings.patience:
        if "patience" not in teacher.OPTIONS:
            raise ValueError(f"patience would be ignored, as the teacher {teacher.name} is no value player")
        teacher = teacher.with_options(patience=settings.patience)
    return teacher


def describe_sources(config: RunConfig[Any], with_start: bool = True) -> tuple[dict[str, str], int | None]:
    """Return the digests of a run's teacher and its first weights, and the moves of training behind them."""
    digests = {}
    moves = []
    if with_start and (start := load_start(config)) is not None:
        digests["start_from"] = _weights_digest(start)
        moves.append(_moves_behind(start) if isinstance(start, Agent) else None)
    if isinstance(config.settings, ImitationSettings):
        teacher = load_teacher(config)
        digests["teacher"] = teacher.version_for(config.env.variant)
        if isinstance(teacher, UserAgent):
            digests["teacher's code"] = code_digest(teacher.inner)
        moves.append(None if teacher.searches else _moves_behind(teacher))
    return digests, _total(moves)


def _weights_digest(start: object) -> str:
    if isinstance(start, Agent):
        return start.version
    from solitaire_agents.sb3.q_policy import policy_of

    weights = b"".join(tensor.float().numpy(force=True).tobytes() for tensor in policy_of(start).state_dict().values())
    return f"weights {hashlib.sha256(weights).hexdigest()[:12]}"


def _moves_behind(agent: Agent) -> int | None:
    record = agent.trained_with or {}
    return _total([record.get("moves"), record.get("prior_moves")])


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(filter(None, counts))
