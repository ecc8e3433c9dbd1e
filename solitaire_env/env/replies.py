"""Finds the move that a language model chooses in its reply."""

import re
from contextlib import suppress
from functools import cache

from solitaire_env.games.protocol import Definition
from solitaire_env.play.notation import parse_move

#: Markdown, LaTeX, JSON, quotes, brackets and closing tags.
_MARKUP = re.compile(r"```\w*\n|</\w+>|\\text\w*|[*_`\"“”‘’'«»\[\]{}$#\\]")
#: Each of these starts a clause.
_CLAUSE = re.compile(r"(?=[.,;!(\n]|\b(?:as|because|but|since|so|which)\b)")
#: A clause with one of these does not choose the move that it names.
_DOUBT = re.compile(r"\?|\b(?:not|never|cannot|avoid|illegal|bad|worse|mistake|instead of|rather than)\b")
_LABEL = r"(?:\b(?:move|action|answer|choice|reply)(?: is)? ?(?:[:=>]|-(?= ))|\bboxed)\s*"
_CHOOSING = r"\b(?:play|choose|pick|select|go with|(?:move|action|answer|choice) is):?\s*"


def chosen_action(definition: Definition, reply: str) -> int:
    """The action for the one move that a reply chooses. If it chooses none, or several, this raises ValueError.

    The first of these to be found counts: the whole reply; a move at its end, on a line of its own or after words such
    as "I play"; one after a label such as "Move:"; one alone on the first line; the only move that is named.
    """
    with suppress(ValueError):
        return parse_move(definition, reply)
    move, places = _patterns(definition.TURN)
    text = _plain(reply)
    for place in places:
        actions = {parse_move(definition, each) for found in place.findall(text) for each in move.findall(found)}
        if len(actions) == 1:
            return actions.pop()
        if actions:
            first, second = (definition.MOVES[action] for action in sorted(actions)[:2])
            raise ValueError(f"the reply names both {first} and {second}: put one move alone on the last line")
    # As for a move that is typed, the error says how to write one.
    return parse_move(definition, reply)


def _plain(reply: str) -> str:
    """The reply in lower case, without its thinking block, its markup, and the clauses that reject a move."""
    text = reply.lower().rpartition("</think>")[2].partition("<think>")[0]
    text = _MARKUP.sub(" ", re.sub(r"n['’]t\b", " not", text))
    text = re.sub(r"\b(?:the )?(?:(w)aste|(f)oundations?)\b", r"\1\2", text)
    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    clauses = (clause[0] if _DOUBT.search(clause) else clause for clause in _CLAUSE.split(text))
    return re.sub(r"\n{3,}", "\n\n", "".join(clauses)).strip()


@cache
def _patterns(turn: str) -> tuple[re.Pattern[str], list[re.Pattern[str]]]:
    """The pattern of one move, and those of the places where a reply may choose it, the clearest first."""
    move = rf"(?<![\w-])(?:(?:[tr]\d+|w) ?(?:[-–—>→]{{1,3}}|to)? ?(?:t\d+|f)|{re.escape(turn)})(?!-?\w)"
    # "t1-f or draw" is matched whole, so that it is refused as two moves.
    moves = rf"({move}(?:(?:[,;/]? ?(?:or|and|and then|then)? ?|\n){move}){{0,9}})"
    places = [rf"(?:\A|\n|{_LABEL}|{_CHOOSING}){moves}[ .!)]*\Z", _LABEL + moves, rf"\A{moves}[ .!]*\n", moves]
    return re.compile(move), [re.compile(place) for place in places]
