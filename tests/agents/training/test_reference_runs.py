import json
from functools import partial

import reference_runs
from solitaire_agents import benchmark, reference_curves
from solitaire_agents.evaluation import reference
from tiny_runs import TINY

EASY = "ShadyLanesEasy-v0"


def test_a_reference_run_is_shipped_and_gives_its_curve_again(tmp_path, monkeypatch, request, capsys, no_curve):
    file = tmp_path / "benchmark.json"
    file.write_text(json.dumps({"format": 1, "methods": {}}))
    monkeypatch.setattr(reference, "FILE", file)
    reference.reference_methods.cache_clear()
    request.addfinalizer(reference.reference_methods.cache_clear)
    monkeypatch.setattr(reference_runs, "BUDGET", reference_runs.BUDGET | TINY | {"steps": 256, "evaluations": 2})
    monkeypatch.setattr(reference_runs, "benchmark", partial(benchmark, games=2))

    def command(folder, *words):
        chosen = ["--method", "ppo-mlp", "--task", "shady-lanes-easy", "--seed", "0", "--workers", "1"]
        return reference_runs.main(["--out", str(tmp_path / folder), *chosen, *words])

    assert (command("first"), command("first"), command("first", "--ship")) == (0, 0, 0)
    assert capsys.readouterr().out.count("1 of 1") == 1
    assert [(row["method"], row["steps"]) for row in reference_curves(EASY)] == [("ppo-mlp", 128), ("ppo-mlp", 256)]
    assert command("again", "--check") == 0
    reference.reference_methods()["ppo-mlp"]["curves"][EASY][0][1][2] += 1
    assert command("again", "--check") == 1
