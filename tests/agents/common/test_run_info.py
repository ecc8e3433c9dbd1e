"""Which runs are seeds of one method."""

import json
import shutil

import pytest

from helpers import DATA, LANES
from solitaire_agents.common.run_info import (
    FORMAT,
    RUN,
    differences,
    distinct_seeds,
    finished_seeds,
    read_run,
)


def record(seed, steps_done=2000, gamma=0.9, **keys):
    settings = {"steps": 2000, "seed": seed, "gamma": gamma}
    run = {"format": FORMAT, "game": LANES, "algorithm": "ppo", "options": {"deals": "random"}, "settings": settings}
    return run | {"steps_done": steps_done, "finished": steps_done >= 2000} | keys


def write(parent, **runs):
    for name, run in runs.items():
        (parent / name).mkdir(parents=True)
        (parent / name / RUN).write_text(json.dumps(run))
    return parent


def test_a_copy_of_a_seed_is_no_further_seed(tmp_path):
    write(tmp_path, seed10=record(10), seed1=record(1), seed1_old=record(1), seed11=record(1), seed2=record(2))
    shutil.copytree(tmp_path / "seed1", tmp_path / "seed1.bak-1")
    assert [folder.name for folder in finished_seeds(tmp_path)] == ["seed1", "seed2", "seed10"]
    assert distinct_seeds({"a": record(0), "b": record(0), "c": record(1)}) == ["a", "c"]
    assert finished_seeds(tmp_path / "seed1") == []


def test_an_unfinished_seed_is_an_error_that_says_how_to_finish_it(tmp_path):
    parent = write(tmp_path / "my runs", seed0=record(0), seed1=record(1, steps_done=400))
    with pytest.raises(ValueError, match=r"seed1 is unfinished, at 400 of 2,000 steps.*train --resume '.*my runs'"):
        finished_seeds(parent)
    write(tmp_path / "own", seed0=record(0, steps_done=0, own={"policy": "Mine"}))
    with pytest.raises(ValueError, match=r"resume\('.*own', policy=\.\.\.\)"):
        finished_seeds(tmp_path / "own")


def test_an_unfinished_seeds_folder_of_format_2_is_an_error_too():
    with pytest.raises(ValueError, match="is unfinished"):
        finished_seeds(DATA / "release-3" / "seeds")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (record(1, gamma=0.5), "gamma is 0.9 in .*seed0 but 0.5 in .*seed1"),
        (record(1, algorithm="dqn"), "algorithm"),
        (record(1, options={"head_start": 8}), "head_start is 0"),
        (record(1, start_from="ppo"), "start_from"),
        (record(1, own={"wrapper": "VecNormalize"}), "your own parts"),
    ],
)
def test_runs_that_differ_in_more_than_the_seed_are_never_one_method(tmp_path, other, cause):
    with pytest.raises(ValueError, match=f"not seeds of one method.*{cause}"):
        finished_seeds(write(tmp_path, seed0=record(0), seed1=other))


def test_each_seed_may_have_its_own_first_weights_but_not_its_own_code():
    def pair(part):
        return {str(seed): record(seed, start_from=f"first/seed{seed}", digests={part: seed}) for seed in (0, 1)}

    assert differences(pair("start_from")) == ""
    assert "the hash of policy" in differences(pair("policy"))


@pytest.mark.parametrize(
    ("text", "cause"), [("[]", "format number"), ('{"format": 99}', "newer"), ('{"format": 3}', "damaged")]
)
def test_a_run_json_that_cannot_be_used_is_refused(tmp_path, text, cause):
    (tmp_path / RUN).write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_run(tmp_path)
