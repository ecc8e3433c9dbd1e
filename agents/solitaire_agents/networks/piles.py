"""The network of `CardPolicy`, on which that of `TokenPolicy` is built. It needs torch alone."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from solitaire_env.games.protocol import Definition

#: The length of the vectors whose dot product scores a move from one pile onto another.
_MATCH = 16
#: The sum over the piles of one kind is divided by their number to this power: between a sum and a mean.
POOLING_POWER = 0.75
#: The gain of the layers that give logits, so that a new policy chooses almost at random.
_LOGIT_GAIN = 0.05


class Layout(NamedTuple):
    """The shape of a `Description`."""

    #: A name for each row. Rows of one name are pooled together. The first rows are the sources of the actions.
    kinds: Sequence[str]
    #: The numbers that describe a row, and those that describe the whole table.
    columns: int
    table: int
    #: The kinds of link between rows.
    links: int = 0


class Description(NamedTuple):
    """A batch of positions, as the network reads them."""

    #: (game, row, column) and (game, column).
    rows: Tensor
    table: Tensor
    #: (game, row * kind of link, row): the weight with which the first row reads the second.
    links: Tensor | None = None


class PileNetwork(nn.Module):
    """Encodes every pile with the same weights, and scores a move by matching its source with its target.

    Piles learn of each other through a summary of the table, which also gives the value and the logit of the last
    action, which draws or redeals.

    Args:
        game: The game's definition, which gives the layout of its features and actions.
        width: The units that describe a pile. The summary of the table has twice as many.
        layers: How many times the piles read the summary.
        layout: What a subclass's `describe` returns. By default it is the layout of the game's `features`.
    """

    def __init__(self, game: Definition, width: int, layers: int, layout: Layout | None = None) -> None:
        super().__init__()
        kinds, self.columns, table, links = layout or _layout_of_features(game)
        self.rows = len(kinds)
        self.piles = game.PILES
        self.sources = len(source_kinds(game))
        #: Whether to compute in 16 bits, which halves the time to train where the processor has them.
        self.in_16_bits = False
        member = torch.tensor([[float(kind == pooled) for kind in kinds] for pooled in dict.fromkeys(kinds)])
        #: A row for each kind, with 1 for the piles of that kind.
        self.member: Tensor
        self.register_buffer("member", member, persistent=False)

        self.latent_dim_vf = summary = 2 * width
        self.kind = nn.Parameter(torch.zeros(len(member), width))
        self.encode_pile = nn.Linear(self.columns, width, bias=False)
        self.encode_table = nn.Linear(table, summary)
        self.gather = nn.ModuleList(nn.Linear(len(member) * width + summary, summary) for _ in range(layers + 1))
        self.spread = nn.ModuleList(nn.Linear(summary, width) for _ in range(layers))
        read = width + links * _message_width(width)
        self.refine = nn.ModuleList(nn.Linear(read, width, bias=False) for _ in range(layers))
        self.as_source = nn.Linear(width, _MATCH + 1)
        self.as_target = nn.Linear(width, _MATCH)
        self.turn = nn.Linear(summary, 1)
        self.critic = nn.Sequential(nn.Linear(summary, summary), nn.ReLU())
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.orthogonal_(layer.weight, _LOGIT_GAIN if layer in (self.as_source, self.turn) else 1.0)
                if layer.bias is not None:
                    nn.init.zeros_(layer.bias)

    def describe(self, features: Tensor, dtype: torch.dtype) -> Description:
        """Split a batch of flat observations into rows and the table, as numbers of this type."""
        features = features.to(dtype)
        split = self.rows * self.columns
        rows = features[:, :split].view(features.shape[0], self.rows, self.columns)
        return Description(rows, features[:, split:])

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """The logits of all actions, and the input of the value head."""
        if self.in_16_bits:
            with torch.autocast(features.device.type, torch.bfloat16):
                logits, summary = self._score(*self.describe(features, torch.bfloat16))
            return logits.float(), summary.float()
        return self._score(*self.describe(features, features.dtype))

    def _score(self, rows: Tensor, table: Tensor, links: Tensor | None) -> tuple[Tensor, Tensor]:
        # `piles` is (pile, game, unit). With the pile first, pooling is one product and slices are contiguous.
        member = self.member.to(rows.dtype)
        kinds = member.T[:, None].expand(-1, rows.shape[0], -1)
        encode = torch.cat([self.encode_pile.weight, self.kind.T], 1)
        piles = linear(torch.cat([rows.transpose(0, 1), kinds], 2), encode).relu_()
        table = self.encode_table(table).relu_()
        pool = member * member.sum(1, keepdim=True) ** -POOLING_POWER
        for index, gather in enumerate(self.gather):
            pooled = (pool @ piles.flatten(1)).view(len(pool), *piles.shape[1:])
            table = table + gather(torch.cat([*pooled.unbind(), table], 1)).relu_()
            if index < len(self.refine):
                read = piles if links is None else torch.cat([piles, _messages(piles, links)], 2)
                piles = piles + self.refine[index](read).add_(self.spread[index](table)).relu_()
        return torch.cat([self._score_moves(piles), self.turn(table)], 1), self.critic(table)

    def _score_moves(self, piles: Tensor) -> Tensor:
        """For each source in turn: the logits of moving it onto each tableau pile, and then home."""
        weight = torch.cat([self.as_source.weight, self.as_target.weight / _MATCH**0.5])
        bias = torch.cat([self.as_source.bias, self.as_target.bias / _MATCH**0.5])
        sources = piles if self.sources == self.rows else piles[: self.sources]
        source, home, target = torch.split(linear(sources, weight, bias).transpose(0, 1), [_MATCH, 1, _MATCH], 2)
        onto_piles = source.contiguous() @ target[:, : self.piles].contiguous().transpose(1, 2)
        return torch.cat([onto_piles, home], 2).flatten(1)

    def forward_actor(self, features: Tensor) -> Tensor:
        """The logits of all actions."""
        return self.forward(features)[0]

    def forward_critic(self, features: Tensor) -> Tensor:
        """The input of the value head."""
        return self.forward(features)[1]


def source_kinds(game: Definition) -> list[str]:
    """For each source of the actions, the first letter of its moves, such as t for tableau."""
    return [move[0] for move in game.MOVES[: -1 : game.PILES + 1]]


def _layout_of_features(game: Definition) -> Layout:
    """A row of `features` that has no moves is a kind of its own."""
    kinds = source_kinds(game)
    rows, columns, table = game.FEATURE_SHAPE
    return Layout(kinds + [str(row) for row in range(len(kinds), rows)], columns, table)


def _message_width(width: int) -> int:
    return (width + 3) // 4


def _messages(piles: Tensor, links: Tensor) -> Tensor:
    """For each row and each kind of link, the weighted sum of the first units of the rows that it is linked to."""
    sent = piles[..., : _message_width(piles.shape[2])].transpose(0, 1).contiguous()
    return (links @ sent).reshape(sent.shape[0], sent.shape[1], -1).transpose(0, 1)
