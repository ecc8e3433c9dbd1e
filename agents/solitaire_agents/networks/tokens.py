"""The network of `TokenPolicy`: it reads `observation="tokens"`, and knows of a game only its zones."""

import torch
from torch import Tensor

from solitaire_agents.networks.piles import Description, Layout, PileNetwork
from solitaire_env.cards import KING, SUITS
from solitaire_env.games.protocol import ZONE_NUMBERS, Definition
from solitaire_env.games.tokens import COLUMNS, SOURCE_ZONES, column_sizes

#: The values of the columns `rank` and `distance`.
_VALUES = KING + 1
#: A card's code is `suit * _VALUES + rank`. Code 0 stands for no card.
_CODES = len(SUITS) * _VALUES
#: The relatives of a card, as a change of rank and a number to xor with its suit: 1 keeps the colour, 2 and 3 do not.
_RELATIVES = ((0, 0), (0, 1), (-1, 0), (-1, 1), (1, 0), (1, 1), (-1, 2), (-1, 3), (1, 2), (1, 3))
#: Where the copies of a card are: a count for each zone, and one for the waste in which deep cards weigh little.
_PLACES = len(ZONE_NUMBERS)
#: Rows are linked to cards one lower and one higher in the same colour, the same in the other, and above and below.
_LINKS = 6


class TokenNetwork(PileNetwork):
    """A `PileNetwork` whose rows are the cards at and near the top of each pile.

    A row has its card's rank and distance from home, the distance of the card below, the ranks and distances in its
    pile, and the places of the cards next to it in rank. The table has the distances of the cards in each zone. All of
    these are counts, so the first layer is a sum of embeddings. In each layer a row reads the rows of related cards.

    Args:
        game: The game's definition, which gives its zones and actions.
        width: The units that describe a card. The summary of the table has twice as many.
        layers: How many times the rows read each other. More layers also bring rows for deeper cards.
    """

    row_at: Tensor
    weight_at: Tensor
    below: Tensor
    relatives: Tensor
    card_links: Tensor
    pile_links: Tensor

    def __init__(self, game: Definition, width: int, layers: int) -> None:
        rows = _rows_of(game, layers)
        sizes = column_sizes(game)
        kinds = [f"{zone} {min(depth, 2)}" for zone, _, depth in rows]
        layout = Layout(kinds, 5 * _VALUES + len(_RELATIVES) * _PLACES, 2 * _PLACES * _VALUES + 3, _LINKS)
        super().__init__(game, width, layers, layout)
        self.most_piles = sizes["pile"]
        self.most_depth = sizes["depth"]

        # The card below a row's is noted in a place of its own after the rows. The last place takes all other cards.
        places = dict.fromkeys(rows + [(zone, pile, depth + 1) for zone, pile, depth in rows])
        numbers = {place: number for number, place in enumerate(places)}
        self.slots = len(numbers) + 1
        row_at = torch.full((_PLACES, self.most_piles, self.most_depth + 1), len(numbers))
        for place, number in numbers.items():
            row_at[place] = number
        below = torch.tensor([numbers[zone, pile, depth + 1] for zone, pile, depth in rows])
        covers = (below[:, None] == torch.arange(len(rows))).float()
        pile_links = torch.zeros(len(rows), len(rows), _LINKS)
        pile_links[..., -2] = covers
        pile_links[..., -1] = covers.T
        tables = {"row_at": row_at[..., :-1].flatten(), "below": below, "pile_links": pile_links}
        tables |= {"weight_at": (1.0 + torch.arange(self.most_depth)) ** -0.5, **_relations()}
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def describe(self, features: Tensor, dtype: torch.dtype) -> Description:
        """Count what each row and the table hold, from a batch of flattened tokens."""
        count = features.shape[0]
        rows = self.rows
        columns = features.reshape(count, -1, len(COLUMNS)).permute(2, 0, 1).to(torch.int32).contiguous()
        if not torch.compiler.is_compiling() and features[:1].frac().any():
            raise ValueError("tokens are categories, and a wrapper has scaled them: give VecNormalize norm_obs=False")
        rank, suit, zone, pile, depth, distance, _, redeals = columns
        code = suit * _VALUES + rank
        top = (zone * self.most_piles + pile) * self.most_depth
        # Cards deep in the tableau count for less, and every copy in another zone counts for a half.
        near = _look_up(self.weight_at, depth).to(dtype)
        weight = torch.where(zone == ZONE_NUMBERS["tableau"], near, 0.5)
        near_in_waste = near * near * (zone == ZONE_NUMBERS["waste"])

        def tally(size: int, *parts: tuple[Tensor, Tensor]) -> Tensor:
            sums = parts[0][1].new_zeros(count, size)
            for index, values in parts:
                sums.scatter_add_(1, index.long(), values)
            return sums

        def by_zone(size: int, value: Tensor) -> Tensor:
            # No card is in zone 0, so its place is free for the second count of the waste.
            return tally(size * _PLACES, (value * _PLACES + zone, weight), (value * _PLACES, near_in_waste))

        slot = _look_up(self.row_at, top + depth)
        codes = tally(self.slots, (slot, code))[:, :rows].clone()
        distances = tally(self.slots, (slot, distance))
        own = torch.stack([codes % _VALUES, distances[:, :rows], distances[:, self.below]], 2)
        in_pile = _look_up(self.row_at, top) * 2 * _VALUES
        piles = tally(self.slots * 2 * _VALUES, (in_pile + rank, near), (in_pile + _VALUES + distance, near))
        copies = by_zone(_CODES, code).view(count, _CODES, _PLACES)
        copies[:, 0] = 0
        games = torch.arange(count, device=codes.device, dtype=torch.int32)[:, None, None]
        described = [
            _look_up(torch.eye(_VALUES, dtype=dtype, device=own.device), own).flatten(2),
            piles.view(count, self.slots, -1)[:, :rows],
            _look_up(copies.flatten(0, 1), _look_up(self.relatives, codes) + games * _CODES).flatten(2),
        ]
        redeals_left = [(redeals[:, :1] > least).to(dtype) for least in range(3)]
        table = [by_zone(_VALUES, rank) / 4, by_zone(_VALUES, distance) / 4, *redeals_left]
        links = _look_up(self.card_links, codes[:, :, None] * _CODES + codes[:, None]) + self.pile_links
        return Description(torch.cat(described, 2), torch.cat(table, 1), links.to(dtype).flatten(2).transpose(1, 2))


def _look_up(table: Tensor, index: Tensor) -> Tensor:
    """`table[index]`, by a quicker way."""
    return table.index_select(0, index.flatten()).view(*index.shape, *table.shape[1:])


def _rows_of(game: Definition, layers: int) -> list[tuple[int, int, int]]:
    """The zone, pile and depth of each row's card. The tops of the piles come first, in the order of the actions."""
    deepest = {"tableau": layers // 2, "waste": 3 * layers, "reserve": 0}
    rows = [
        (ZONE_NUMBERS[zone.key], pile, depth)
        for zone in game.ZONES
        if zone.key in SOURCE_ZONES
        for pile in range(zone.piles)
        for depth in range(min(deepest[zone.key] + 1, zone.room))
    ]
    return sorted(rows, key=lambda row: (row[2], row))


def _relations() -> dict[str, Tensor]:
    """The codes of each card's `_RELATIVES`, and for each pair of codes the weights of the links between them."""
    relatives = torch.zeros(_CODES, len(_RELATIVES), dtype=torch.int32)
    links = torch.zeros(_CODES, _CODES, _LINKS)
    for code in range(_CODES):
        suit, rank = divmod(code, _VALUES)
        for index, (step, other) in enumerate(_RELATIVES):
            if rank and 1 <= rank + step <= KING:
                relatives[code, index] = relative = (suit ^ other) * _VALUES + rank + step
                if step:
                    links[code, relative, 2 * (other > 1) + (step > 0)] = 0.5 if other == 1 else 1.0
    return {"relatives": relatives, "card_links": links.flatten(0, 1)}
