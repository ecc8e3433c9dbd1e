"""`compare`, over deals and over seeds."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from helpers import LANES
from solitaire_agents import Played, Report, SeedComparison, compare, evaluate

SETTINGS = {"version": "", "deals": "numbered", "max_steps": 1000, "game": "Indefatigable-v0", "rules": "standard"}


def report(cards, name="a", **settings):
    games = [Played(deal, bool(count == 52), int(count), 0, None, []) for deal, count in enumerate(cards, 1)]
    return Report(SETTINGS | {"agent": name, "redeals": 2, "when_stuck": False} | settings, games)


def seeds(generator, name, chance, count=3, spread=0.05, deals=300):
    """Agents whose chances of a win differ from seed to seed."""
    chances = chance + spread * generator.standard_normal(count)
    return [report(np.where(generator.random(deals) < p, 52, 8), f"{name}/seed{i}") for i, p in enumerate(chances)]


def test_a_comparison_needs_the_same_deals_and_rules():
    report = evaluate("random", LANES, games=2)
    with pytest.raises(ValueError, match="same deals"):
        compare(report, evaluate("random", LANES, games=3))
    with pytest.raises(ValueError, match="differ in rules"):
        compare(report, evaluate("random", LANES, games=2, rules="pysol"))


def test_few_deals_give_bounds_that_are_possible_and_agree_with_the_p_value():
    result = compare(report([52] * 6), report([52, 52, 9, 9, 9, 9]))
    assert result.win_p_value == pytest.approx(0.125)
    assert -1 < result.win_interval[0] < 0 < result.win_difference < result.win_interval[1] <= 1
    assert result.cards_interval[1] <= 48
    assert compare(report([13, 15]), report([10, 10])).cards_p_value >= stats.ttest_1samp([3, 5], 0).pvalue


def test_no_interval_has_zero_width():
    alike = [report([9, 9, 10]), report([9, 10, 9], "b")]
    for result in (compare(alike[0], alike[0]), compare(alike, alike)):
        assert (result.win_p_value, result.cards_p_value) == (1, 1)
        assert all(low < 0 < high for low, high in (result.win_interval, result.cards_interval))
    assert report([52] * 20).cards_interval[0] < 50
    assert report([52]).cards_interval == (4, 52)


def test_deals_are_paired_whatever_their_order():
    first, second = report([52, 4, 30, 8]), report([52, 5, 31, 9], "b")
    assert compare(first, second) == compare(first, Report(second.settings, second.games[::-1]))


def test_lists_are_compared_by_welchs_test_on_the_seeds():
    generator = np.random.default_rng(0)
    first, second = seeds(generator, "cards", 0.6, 4, 0.1), seeds(generator, "mlp", 0.4, 3, 0.1)
    result = compare(first, second)
    expected = stats.ttest_ind(*([seed.win_rate for seed in side] for side in (first, second)), equal_var=False)
    assert isinstance(result, SeedComparison)
    assert (result.win_p_value, *result.win_interval) == pytest.approx(
        (expected.pvalue, *expected.confidence_interval())
    )
    assert repr(result).startswith("cards (4 seeds) minus mlp (3 seeds): ")


def test_a_list_can_be_set_against_a_fixed_agent_but_one_seed_is_refused():
    method, fixed = seeds(np.random.default_rng(1), "cards", 0.6, spread=0.15), report([52, 8, 8] * 100, "greedy")
    expected = stats.ttest_1samp([seed.mean_cards for seed in method], fixed.mean_cards)
    assert compare(method, fixed).cards_p_value == pytest.approx(expected.pvalue)
    with pytest.raises(ValueError, match="at least 2 seeds in a list, got 1"):
        compare(method[:1], fixed)
    with pytest.raises(TypeError, match="a Report is needed"):
        compare("runs/a", fixed)


def test_seeds_of_one_method_seldom_differ_and_a_better_method_mostly_does():
    generator = np.random.default_rng(2)

    def found(chance):
        results = [compare(seeds(generator, "a", chance), seeds(generator, "b", 0.4)) for _ in range(60)]
        return np.mean([result.win_p_value < 0.05 for result in results])

    assert found(0.4) <= 0.1
    assert found(0.7) >= 0.9


def test_a_comparison_names_the_step_limit_that_is_not_the_default():
    assert repr(compare(report([5, 6]), report([5, 7], "b", max_steps=50))).startswith("a minus b (step limit 50): ")


def trained(seed_report, seed, **settings):
    record = {"game": LANES, "algorithm": "ppo", "settings": {"seed": seed, "steps": 2000} | settings}
    return replace(seed_report, trained_with=record | {"finished": True})


def test_the_same_run_counts_once():
    first, second, third = seeds(np.random.default_rng(0), "mlp", 0.5)
    other = report([8] * 300, "greedy")
    with pytest.raises(ValueError, match="got 3 of the same run"):
        compare([first, first, first], other)
    renamed = Report(first.settings | {"agent": "mlp/seed0_old"}, first.games[::-1])
    assert compare([first, second, renamed, first], other) == compare([first, second], other)
    played_again = trained(third, seed=0)
    assert compare([trained(first, 0), trained(second, 1), played_again], other).first_seeds == 2


def test_reports_that_differ_in_more_than_the_seed_are_not_one_method():
    first, second = seeds(np.random.default_rng(0), "mlp", 0.5, count=2)
    stopped = trained(second, 1)
    stopped.trained_with.update(finished=False, steps_done=400)
    lists = {
        "width": [trained(first, 0, width=32), trained(second, 1, width=64)],
        "unfinished, at 400 of 2,000 steps: finish it": [trained(first, 0), stopped],
        "temperature is 0.0 and 1.0": [first, Report(second.settings | {"temperature": 1.0}, second.games)],
        "fair is False and True": [first, Report(second.settings | {"fair": False}, second.games)],
        "greedy and ppo are not seeds": [report([5] * 300, "greedy"), report([6] * 300, "ppo")],
    }
    for cause, reports in lists.items():
        with pytest.raises(ValueError, match=cause):
            compare(reports, first)
