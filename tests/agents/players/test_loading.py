"""Finding an agent by its name or its path, and the names of the package."""

import shutil
from pathlib import Path

import pytest
import torch

import solitaire_agents
from helpers import DATA, INDEFATIGABLE, LANES, python
from solitaire_agents import NetworkAgent, evaluate, load_agent
from solitaire_agents.players.adapters import as_agent
from solitaire_env import Game


@pytest.mark.parametrize("run", ["ppo", "ppo/seed0"])
def test_a_name_that_is_also_a_folder_of_runs_is_an_error_that_gives_both_spellings(run, tmp_path, monkeypatch):
    version = load_agent("ppo", LANES).version
    shutil.copytree(DATA / "format-1" / "run", tmp_path / run)
    (tmp_path / "greedy").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match=r"write \./ppo for the folder, or shipped:ppo for the shipped agent"):
        evaluate("ppo", LANES, [1])
    assert load_agent(f"./{run}", LANES).version != as_agent("shipped:ppo", LANES).version == version
    assert load_agent("greedy", LANES).name == "greedy"


@pytest.mark.parametrize("agent", ["ppo", "value", lambda game: "draw", NetworkAgent(lambda seen, masks: masks)])
def test_a_seed_is_refused_by_an_agent_that_takes_none(agent):
    with pytest.raises(ValueError, match="seed"):
        as_agent(agent, LANES, seed=3)


@pytest.mark.parametrize("name", ["random", "greedy", "search"])
def test_a_seed_reaches_an_agent_that_is_given_as_an_object(name):
    given, variant = load_agent(name, LANES), Game(LANES, deal=1).variant
    assert as_agent(given, LANES, seed=3).version_for(variant) == load_agent(name, LANES, 3).version_for(variant)
    assert (given.seed, load_agent(name, LANES, 3).version_for(variant)[:6]) == (0, "seed 3")


@pytest.mark.parametrize("option", [{"temperature": 1.0}, {"observation": "tokens"}])
@pytest.mark.parametrize("name", ["greedy", "value"])
def test_an_option_of_networks_is_refused_by_other_agents(name, option):
    with pytest.raises(ValueError, match="would have no effect"):
        as_agent(name, LANES, **option)


def test_value_is_loaded_by_name_and_from_a_folder_and_says_where_it_has_no_weights(tmp_path):
    weights = Path(solitaire_agents.__file__).with_name("weights") / "value-shady-lanes-pysol.safetensors"
    shutil.copy(weights, tmp_path / "policy.safetensors")
    shipped, run = load_agent("value", LANES, rules="pysol", head_start=(5, 9)), load_agent(tmp_path, LANES)
    assert (shipped.name, run.name, run.version) == ("value", tmp_path.name, shipped.version)
    with pytest.raises(ValueError, match="learned the pysol rules"):
        load_agent(tmp_path, LANES, rules="standard")
    with pytest.raises(ValueError, match="no value weights"):
        load_agent("value", INDEFATIGABLE)


def test_torchs_own_objects_are_pointed_to_network_agent(tmp_path):
    network = torch.nn.Linear(2, 2)
    torch.save(network.state_dict(), tmp_path / "net.pt")
    for agent in (network, tmp_path / "net.pt"):
        with pytest.raises((TypeError, ValueError), match="NetworkAgent"):
            evaluate(agent, LANES, [1])


def test_loading_by_name_never_imports():
    with pytest.raises(ValueError, match="no agent or run folder"):
        load_agent("random:Random", LANES)


def test_the_core_install_has_help_and_evaluates_and_importing_is_light():
    out = python(
        """
import pydoc, sys
import solitaire_agents.cli
print([name for name in ("torch", "scipy.stats", "tqdm", "pandas", "matplotlib") if name in sys.modules])
del sys.modules["solitaire_agents"]
sys.modules.update(dict.fromkeys(["torch", "stable_baselines3", "sb3_contrib", "pandas", "matplotlib"]))
from solitaire_agents import *
print(pydoc.plain(pydoc.render_doc("solitaire_agents")))
print(evaluate(NetworkAgent(lambda observations, masks: masks, name="mine"), "shady-lanes", [1, 2]))
"""
    )
    assert out.startswith("[]\n")
    assert all(part in out.partition("FUNCTIONS")[2] for part in ("compare(", "evaluate(", "solve_deals(", "\nmine "))
