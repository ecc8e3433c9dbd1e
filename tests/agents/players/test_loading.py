"""Finding an agent by its name or its path, and the names of the package."""

import shutil
from pathlib import Path

import pytest
import torch

import solitaire_agents
from helpers import DATA, INDEFATIGABLE, LANES, python
from solitaire_agents import evaluate, load_agent


def test_a_name_that_is_also_a_run_gets_a_warning(tmp_path, monkeypatch):
    shutil.copytree(DATA / "format-1" / "run", tmp_path / "ppo")
    monkeypatch.chdir(tmp_path)
    with pytest.warns(UserWarning, match=r"shipped agent.*write \./ppo"):
        shipped = load_agent("ppo", LANES)
    assert load_agent("./ppo", LANES).version != shipped.version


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
