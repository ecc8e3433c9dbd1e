"""The rules once more, slowly and plainly, on position dicts. It shares no code with the product."""

import json

RANKS = "A23456789TJQK"


def rank(card):
    return RANKS.index(card[0]) + 1


def red(card):
    return card[1] in "HD"


def copy(position):
    return json.loads(json.dumps(position))


def cards_home(position):
    return sum(map(len, position["foundations"]))


class Referee:
    def __init__(self, game_id, rules="standard", when_stuck=False, redeals=None):
        self.lanes = game_id.startswith("Shady")
        self.rules, self.when_stuck = rules, when_stuck
        self.total = 104 if self.lanes else 52

    def tops(self, position):
        tops = {f"t{i}": pile[-1] for i, pile in enumerate(position["tableau"], 1) if pile}
        tops |= {f"r{i}": card for i, card in enumerate(position.get("reserve", []), 1) if card}
        if position.get("waste"):
            tops["w"] = position["waste"][-1]
        return tops

    def foundation_for(self, position, card):
        for index, pile in enumerate(position["foundations"]):
            if not pile:
                if card == "A" + "CCSSHHDD"[index]:
                    return index
            elif rank(card) == rank(pile[-1]) + 1:
                by_colour = self.lanes and self.rules == "pysol"
                if red(card) == red(pile[-1]) if by_colour else card[1] == pile[-1][1]:
                    return index
        return None

    def fits(self, card, source, pile):
        if not self.lanes:
            return not pile or (card[1] == pile[-1][1] and abs(rank(card) - rank(pile[-1])) == 1)
        if pile:
            return red(card) != red(pile[-1]) and rank(card) == rank(pile[-1]) - 1
        return source.startswith("r") if self.rules == "pysol" else card[0] == "K"

    def card_moves(self, position):
        moves = []
        for source, card in self.tops(position).items():
            for i, pile in enumerate(position["tableau"], 1):
                if source != f"t{i}" and self.fits(card, source, pile):
                    moves.append(f"{source}-t{i}")
            barred = source.startswith("r") and self.rules == "standard"
            if not barred and self.foundation_for(position, card) is not None:
                moves.append(f"{source}-f")
        return moves

    def can_take_back(self, position, move):
        source, target = move.split("-")
        return source[0] == target[0] == "t" and f"{target}-{source}" in self.card_moves(self.play(position, move))

    def legal(self, position):
        moves = self.card_moves(position)
        if self.lanes:
            turn = "draw" if position["stock"] else None
        else:
            turn = "redeal" if position["redeals_left"] != 0 and cards_home(position) < 52 else None
        if turn and (not self.when_stuck or all(self.can_take_back(position, move) for move in moves)):
            moves.append(turn)
        return sorted(moves)

    def play(self, position, move):
        after = copy(position)
        if move == "draw":
            after["waste"].append(after["stock"].pop())
        elif move == "redeal":
            after["tableau"] = self.redealt(after["tableau"])
            if after["redeals_left"] is not None:
                after["redeals_left"] -= 1
        else:
            source, target = move.split("-")
            card = self.take(after, source)
            if target == "f":
                after["foundations"][self.foundation_for(after, card)].append(card)
            else:
                after["tableau"][int(target[1:]) - 1].append(card)
        return after

    def take(self, position, source):
        if source == "w":
            return position["waste"].pop()
        index = int(source[1:]) - 1
        if source[0] == "t":
            return position["tableau"][index].pop()
        card = position["reserve"][index]
        supply = position["waste"] if self.rules == "pysol" and position["waste"] else position["stock"]
        position["reserve"][index] = supply.pop() if supply else None
        return card

    def redealt(self, piles):
        step = -1 if self.rules == "pysol" else 1
        cards = [card for pile in piles for card in pile[::step]]
        if self.rules == "rows":
            return [cards[i::12] for i in range(12)]
        return [cards[4 * i : 4 * i + 4][::step] for i in range(12)]

    def most_cards(self, position, enough=None, limit=3000):
        """The most cards that any play brings home, by exhaustive search; None if that takes too long."""
        seen, waiting, best = {self.key(position)}, [position], 0
        while waiting:
            now = waiting.pop()
            best = max(best, cards_home(now))
            if best >= (enough or self.total):
                break
            for move in sorted(self.legal(now), key=lambda move: move.endswith("f")):
                after = self.play(now, move)
                if self.key(after) not in seen:
                    seen.add(self.key(after))
                    waiting.append(after)
            if len(seen) > limit:
                return None
        return best

    def key(self, position):
        order_matters = position.get("redeals_left", 0) != 0
        return json.dumps(position if order_matters else position | {"tableau": sorted(position["tableau"])})
