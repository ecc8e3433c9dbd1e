"""One test for each rule."""

import pytest

from helpers import INDEFATIGABLE, LANES, indefatigable, lanes
from solitaire_env import Game

pytestmark = pytest.mark.bounds


def after(game, *moves):
    for move in moves:
        game.play(move)
    return game.position()


def moves_from(game, source):
    return [move for move in game.legal_moves() if move.startswith(f"{source}-")]


class TestShadyLanes:
    def test_the_deal_has_four_piles_four_reserves_and_an_empty_waste(self):
        position = Game(LANES, deal=1).position()
        assert position["tableau"] == [["5S"], ["5H"], ["KC"], ["KC"]]
        assert position["reserve"] == ["3D", "5H", "JC", "KH"]
        assert (len(position["stock"]), position["waste"], position["foundations"]) == (96, [], [[]] * 8)

    def test_pysol_starts_with_one_card_on_the_waste(self):
        assert Game(LANES, deal=1, rules="pysol").position()["waste"] == ["8D"]

    def test_the_tableau_builds_down_in_alternating_colours(self):
        assert moves_from(lanes("6H / 7S / 7D / 5C"), "t1") == ["t1-t2"]

    def test_ranks_do_not_wrap(self):
        assert moves_from(lanes("KH / AS / 4D / 4H"), "t1") == []

    def test_only_the_top_card_moves(self):
        assert moves_from(lanes("6H 5S / 7S / 2D / 2H"), "t1") == []

    def test_draw_turns_one_card_onto_the_waste(self):
        position = after(lanes("2H / 2H / 2D / 2D", stock="4C 5C"), "draw")
        assert (position["waste"][-1], position["stock"][-1]) == ("5C", "4C")

    def test_only_the_top_of_the_waste_is_playable(self):
        assert moves_from(lanes("7S / 4D / 2D / 2H", waste="6H 3C"), "w") == ["w-t2"]

    def test_there_is_one_pass_through_the_stock(self):
        with pytest.raises(ValueError, match="draw is illegal: the stock is empty"):
            lanes("2H / 2H / 2D / 2D", stock=None).play("draw")

    def test_no_card_is_played_onto_a_reserve_slot(self):
        with pytest.raises(ValueError, match="not a move"):
            lanes("2H / 2H / 2D / 2D", reserve="- 9C 9S 9S").play("t1-r1")

    def test_an_ace_starts_the_first_free_foundation_of_its_suit(self):
        foundations = after(lanes("AH / AH / AS / 2D"), "t1-f", "t2-f", "t3-f")["foundations"]
        assert foundations == [[], [], ["AS"], [], ["AH"], ["AH"], [], []]

    def test_standard_foundations_build_by_suit(self):
        game = lanes("2H / 2D / 3H / 2S", tops="AH")
        assert [move for move in game.legal_moves() if move.endswith("f")] == ["t1-f"]

    def test_pysol_foundations_build_by_colour(self):
        game = lanes("2H / 2D / 3H / 2S", tops="AH", rules="pysol")
        assert [move for move in game.legal_moves() if move.endswith("f")] == ["t1-f", "t2-f"]

    def test_reserve_ace_cannot_go_straight_to_a_foundation(self):
        with pytest.raises(ValueError, match="a reserve card can only go to the tableau"):
            lanes("5H / 5H / 5D / 5D", reserve="AC 9C 9S 9S").play("r1-f")

    def test_pysol_reserve_card_may_go_to_a_foundation(self):
        assert moves_from(lanes("5H / 5H / 5D / 5D", reserve="AC 9C 9S 9S", rules="pysol"), "r1") == ["r1-f"]

    def test_standard_space_takes_a_king_from_any_source(self):
        game = lanes(" / KH / 5D / 5D", reserve="KC 9C 9S 9S", waste="KS")
        assert [move for move in game.legal_moves() if move.endswith("t1")] == ["r1-t1", "t2-t1", "w-t1"]

    def test_pysol_space_takes_any_reserve_card_and_nothing_else(self):
        game = lanes(" / KH / 5D / 5D", waste="KS", rules="pysol")
        assert [move for move in game.legal_moves() if move.endswith("t1")] == [f"r{i}-t1" for i in range(1, 5)]

    def test_standard_reserve_refills_from_the_stock(self):
        assert after(lanes("TH / 5H / 5D / 5D", waste="2S", stock="3S"), "r1-t1")["reserve"][0] == "3S"

    def test_pysol_reserve_refills_from_the_waste(self):
        assert after(lanes("TH / 5H / 5D / 5D", waste="2S", stock="3S", rules="pysol"), "r1-t1")["reserve"][0] == "2S"

    def test_pysol_reserve_refills_from_the_stock_when_the_waste_is_empty(self):
        game = lanes("TH / 5H / 5D / 5D", stock="3S", tops="8C", rules="pysol")
        assert after(game, "r1-t1")["reserve"][0] == "3S"

    def test_a_slot_stays_empty_with_nothing_to_refill_from(self):
        assert after(lanes("TH / 5H / 5D / 5D", stock=None), "r1-t1")["reserve"][0] is None

    def test_the_mask_is_made_after_the_reserve_refills(self):
        game = lanes("TH / 5H / 2D / 2D", stock="4S")
        game.play("r1-t1")
        assert moves_from(game, "r1") == ["r1-t2"]

    def test_draw_is_legal_while_other_moves_remain(self):
        assert {"draw", "t1-f"} <= set(lanes("AH / 5H / 5D / 5D").legal_moves())

    @pytest.mark.parametrize("tableau", ["AH / 5H / 5D / 5D", "TH / 5H / 5D / 5D", "4S / 5H / 2D / 2D"])
    def test_when_stuck_a_lasting_move_bars_the_draw(self, tableau):
        assert "draw" not in lanes(tableau, when_stuck=True).legal_moves()

    def test_when_stuck_a_hop_does_not_bar_the_draw(self):
        assert lanes("5D 4S / 5H / 2D / 2D", when_stuck=True).legal_moves() == ["draw", "t1-t2"]

    def test_it_is_not_lost_while_the_stock_lasts(self):
        assert not lanes("5H / 5H / 5D / 5D").lost

    def test_it_is_lost_when_only_hops_remain(self):
        game = lanes("5D 4S / 5H / 2D / 2D", stock=None)
        assert game.lost
        game.play("t1-t2")
        assert game.lost

    def test_it_is_won_with_104_cards_home(self):
        game = lanes("KD / / / ", reserve="- - - -", tops="KC KC KS KS KH KH KD QD")
        assert not game.won
        game.play("t1-f")
        assert (game.won, game.lost, game.cards, game.legal_moves()) == (True, False, 104, [])


class TestIndefatigable:
    NINE = "5D 6D 7D / 8D 9D TD JD QD KD" + " /" * 10

    def test_the_aces_start_at_home_and_the_rest_in_twelve_piles_of_four(self):
        position = Game(INDEFATIGABLE, seed=0).position()
        assert position["foundations"] == [["AC"], ["AS"], ["AH"], ["AD"]]
        assert [len(pile) for pile in position["tableau"]] == [4] * 12
        assert position["redeals_left"] == 2

    def test_the_tableau_builds_up_or_down_by_suit(self):
        assert moves_from(indefatigable("6C / 5C / 7C / 7S / 8C"), "t1") == ["t1-t2", "t1-t3"]

    def test_ranks_do_not_wrap(self):
        assert "t1-t2" not in indefatigable("KC / 2C").legal_moves()

    def test_a_king_does_not_follow_the_next_suit(self):
        assert not {"t1-t2", "t2-t1"} & set(indefatigable("KC / 2S").legal_moves())

    def test_any_card_enters_an_empty_pile_even_a_lone_one(self):
        assert {"t2-t1", "t3-t1"} <= set(indefatigable(" / 6C / 9S 4H").legal_moves())

    def test_foundations_build_up_by_suit(self):
        game = indefatigable("3C / 3S / 4C", tops="2C AS AH AD")
        assert [move for move in game.legal_moves() if move.endswith("f")] == ["t1-f"]

    def test_a_card_on_a_foundation_stays_there(self):
        with pytest.raises(ValueError, match="not a move"):
            indefatigable("3C", tops="2C AS AH AD").play("f-t1")

    @pytest.mark.parametrize(
        ("rules", "expected"),
        [
            ("standard", "5D 6D 7D 8D/9D TD JD QD/KD"),
            ("pysol", "KD 5D 6D 7D/9D TD JD QD/8D"),
            ("rows", "5D/6D/7D/8D/9D/TD/JD/QD/KD"),
        ],
    )
    def test_a_redeal_gathers_and_lays_the_cards_by_its_rules(self, rules, expected):
        piles = [pile.split() for pile in expected.split("/")]
        game = indefatigable(self.NINE, tops="KC KS KH 4D", rules=rules)
        assert after(game, "redeal")["tableau"] == piles + [[]] * (12 - len(piles))

    def test_a_redeal_that_changes_nothing_still_counts(self):
        game = Game(INDEFATIGABLE, deal=1)
        assert game.position() | {"redeals_left": 1} == after(game, "redeal")

    @pytest.mark.parametrize("redeals", [0, 2, 100])
    def test_redeals_run_out(self, redeals):
        game = Game(INDEFATIGABLE, deal=1, redeals=redeals)
        after(game, *["redeal"] * redeals)
        with pytest.raises(ValueError, match="no redeal is left"):
            game.play("redeal")

    def test_unlimited_redeals_do_not(self):
        assert after(Game(INDEFATIGABLE, deal=1, redeals=None), *["redeal"] * 300)["redeals_left"] is None

    def test_a_positions_redeals_override_the_option(self):
        position = Game(INDEFATIGABLE, deal=1, redeals=7).position()
        assert Game(INDEFATIGABLE, position=position, redeals=0).position()["redeals_left"] == 7

    def test_when_stuck_a_lasting_move_bars_the_redeal(self):
        assert "redeal" not in indefatigable("9S 6C / 5C", when_stuck=True).legal_moves()

    def test_when_stuck_hops_do_not_bar_the_redeal(self):
        game = indefatigable(self.NINE, tops="KC KS KH 4D", when_stuck=True)
        assert {"redeal", "t1-t3"} <= set(game.legal_moves())

    def test_a_won_game_has_no_redeal(self):
        game = indefatigable("KD", tops="KC KS KH QD")
        game.play("t1-f")
        assert (game.won, game.cards, game.legal_moves()) == (True, 52, [])
