"""Result files as spreadsheets and other programs save them."""

import json
import shutil
from typing import Literal

import pytest

from helpers import DATA, INDEFATIGABLE
from solitaire_agents import Report, solve_deals
from solitaire_agents.common.rows import FORMAT, read_rows, write_rows
from solitaire_agents.common.spreadsheets import parse_int

STORED = DATA / "format-2"
CSV_CHANGES = {
    "title": lambda text: f"My results, May; all deals,,,\n,,,\n{text}",
    "comments": lambda text: f"# Exported today\n{text}# End\n",
    "title and semicolons": lambda text: "One, two, three\n" + text.replace(",1000,", ",1.000,").replace(",", ";"),
    "header in words": lambda text: text.replace("max_steps", "Max Steps").replace("when_stuck", "When-stuck"),
    "row of dashes": lambda text: text.replace("\n", "\n-,,-\n", 1),
    "fence": lambda text: f"```csv\n{text}```\n",
    "thousands": lambda text: text.replace(",1000,", ',"1,000",'),
    "scientific": lambda text: text.replace("\n1,false,93,", "\n1E+00,false,9.30E+01,"),
    "capitals": lambda text: text.replace("numbered", "Numbered"),
    "other space": lambda text: "seed\N{NO-BREAK SPACE}0".join(text.rsplit("seed 0", 1)),
    "remarks of two lines": lambda text: text.replace("format\n", "format,remarks\n").replace(",2\n", ',2,"a\nb"\n'),
}


@pytest.mark.parametrize("change", CSV_CHANGES.values(), ids=CSV_CHANGES)
def test_a_report_from_a_spreadsheet_equals_the_clean_one(tmp_path, change):
    clean = (STORED / "report.csv").read_text()
    assert change(clean) != clean
    (tmp_path / "saved.csv").write_text(change(clean), encoding="utf-8")
    assert Report.load(tmp_path / "saved.csv") == Report.load(STORED / "report.csv")


def test_a_report_as_other_programs_write_json_equals_the_clean_one(tmp_path):
    rows = json.loads((STORED / "report.json").read_text())["rows"]
    rows = [{name: str(cell) if type(cell) is int else cell for name, cell in row.items()} for row in rows]
    (tmp_path / "list.json").write_text(json.dumps(rows))
    (tmp_path / "lines.jsonl").write_text("// My rows\n" + "".join(f"{json.dumps(row)},\n" for row in rows))
    assert Report.load(tmp_path / "list.json") == Report.load(tmp_path / "lines.jsonl")
    assert Report.load(tmp_path / "list.json") == Report.load(STORED / "report.json")


@pytest.mark.parametrize(
    ("cell", "marks", "expected"),
    [
        ("2,000,000", ".", 2_000_000),
        ("2\N{NARROW NO-BREAK SPACE}000", "", 2000),
        ("1,000.00", ",", 1000),
        ("1.234E+03", ",", 1234),
        ("1.000", ",", None),
        ("1,000", ".", None),
        ("1,000", "", None),
        ("1.5", ",", None),
        ("1.5E+00", ",", None),
        ("1.23E+03", ",", None),
    ],
)
def test_a_formatted_number_is_read_only_where_it_is_certain(cell, marks, expected):
    assert parse_int(cell, marks, exact=True) == expected


def test_a_deal_that_a_spreadsheet_rounded_is_refused_with_the_cure(tmp_path):
    (tmp_path / "saved.csv").write_text((STORED / "report.csv").read_text().replace("\n1,", "\n1E+12,"))
    with pytest.raises(ValueError, match=r"line 2: deal must be .* all its digits .* not '1E\+12'"):
        Report.load(tmp_path / "saved.csv")


def test_resuming_keeps_a_title_and_a_column_that_a_user_added(tmp_path):
    clean, saved = shutil.copy(STORED / "verdicts.csv", tmp_path), tmp_path / "saved.csv"
    header, first, second = (STORED / "verdicts.csv").read_text().splitlines()
    saved.write_text(f'My deals,,\nMy Remarks,{header}\n"easy,\nvery",{first}\n,{second}\n')
    surveys = [solve_deals(INDEFATIGABLE, range(290, 293), max_nodes=100_000, out=path) for path in (clean, saved)]
    assert surveys[0] == surveys[1]
    title, header, new, first = saved.read_text().split("\n", 3)
    assert (title, header[-17:], new[:4], new[-3:]) == ("My deals", "My Remarks,format", "290,", f",,{FORMAT}")
    assert first.startswith("291,") and f',"easy,\nvery",{FORMAT}\n292,' in first


@pytest.mark.parametrize(
    ("ends", "cause"),
    [
        ((',"soon', ",late"), 'line 2 has a stray "'),
        ((',"', ',"'), 'line 2 has a stray "'),
        ((",one", ",one,two"), "line 3 has 14 cells under 13 headings"),
    ],
)
def test_a_row_that_cannot_be_split_for_certain_is_refused_with_its_line(tmp_path, ends, cause):
    header, *rows = (STORED / "verdicts.csv").read_text().splitlines()
    lines = [f"{header},note", *(row + end for row, end in zip(rows, ends, strict=True))]
    (tmp_path / "saved.csv").write_text("\n".join(lines) + "\n")
    with pytest.raises(ValueError, match=cause):
        list(read_rows(tmp_path / "saved.csv", {"deal": int}))


@pytest.mark.parametrize("name", ["rows.csv", "rows.jsonl", "rows.json"])
def test_every_type_of_column_is_read_as_it_was_written(tmp_path, name):
    columns = {"deal": int, "rate": float, "won": bool | None, "kind": Literal["a", "b"], "text": str, "moves": list}
    rows = [
        {"deal": 10**19, "rate": 1e-05, "won": None, "kind": "a", "text": '=1+1, "x"', "moves": []},
        {"deal": 2, "rate": 2.0, "won": True, "kind": "b", "text": "", "moves": ["t1-f", "draw"]},
    ]
    write_rows(tmp_path / name, columns, rows)
    assert repr(list(read_rows(tmp_path / name, columns))) == repr(rows)
    with pytest.raises(ValueError, match="kind must be a, not 'b'"):
        list(read_rows(tmp_path / name, {"kind": Literal["a"]}))
