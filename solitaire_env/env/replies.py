"""Finds the move in a language model's reply, by one rule and without reading prose.

The move is the last one that is labelled or tagged. If there is none, it is the last line, which must be only a move.
"""

import re

_NAME = r"(?:move|action|answer)"
#: Each has one group: the text that is given as the move.
_LABELS_AND_TAGS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        # `Move: t1-f`, at the start of a line or a sentence. So `Previous move: draw` is no label.
        rf"(?:^|[.!?] |>)[ \t*_#`]{{0,20}}(?:final )?{_NAME}[ *_]{{0,4}}:[\s*_]*(?=([^\n<]{{0,200}}))",
        rf'"{_NAME}"\s*:\s*"([^"]*)',
        rf"<{_NAME}>([^<]*)",
        r"\\boxed\{(?:\\text[a-z]*\{)?([^}]*)",
    )
]
#: Markdown, quotes, brackets and a full stop may stand around a move.
_DECORATION = " \t\r\n*_`$\"'“”‘’()[].!"


def move_in_reply(reply: str) -> str:
    """Return the text that stands in the move's place in `reply`. A `<think>` block is skipped, even if cut off."""
    if not isinstance(reply, str):
        raise TypeError(f"a reply is a string such as 'Move: t1-t2', not {type(reply).__name__}")
    text = reply.rpartition("</think>")[2].partition("<think>")[0]
    matches = [match for pattern in _LABELS_AND_TAGS for match in pattern.finditer(text)]
    if matches:
        move = max(matches, key=lambda match: match.start(1))[1]
    else:
        move = text.rstrip(_DECORATION).rpartition("\n")[2]
    return move.strip(_DECORATION)
