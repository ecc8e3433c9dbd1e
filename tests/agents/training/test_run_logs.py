"""The logs that a run writes."""

import threading

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from solitaire_agents.common.run_info import FORMAT, LOG, TENSORBOARD
from solitaire_agents.training.logs import Logs, progress_note

ROWS = [
    {"steps": 1_000_001 * row, "moves": 1_234_567.0 * row, "seconds": row, "win_rate": row / 4, "mean_cards": 9.0}
    for row in (1, 2, 3)
]


def test_counts_are_written_in_full_and_a_missing_figure_is_empty(tmp_path):
    Logs(tmp_path, {}).write([ROWS[0], ROWS[1] | {"moves": None, "loss": 0.123456789}], [LOG])
    assert (tmp_path / LOG).read_text().splitlines() == [
        "steps,moves,seconds,win_rate,mean_cards,episode_steps,eval_win_rate,eval_mean_cards,loss,format",
        f"1000001,1234567,1,0.25,9,,,,,{FORMAT}",
        f"2000002,,2,0.5,9,,,,0.12346,{FORMAT}",
    ]
    assert progress_note(ROWS) == "75% won, 9.0 cards"


def test_tensorboard_shows_each_step_once_after_a_resume_and_no_thread_is_left(tmp_path):
    threads = set(threading.enumerate())
    lost = ROWS[1] | {"win_rate": 1.0}
    for histories in ([ROWS[:1], [ROWS[0], lost]], [ROWS[:2], ROWS]):
        logs = Logs(tmp_path, {})
        for rows in histories:
            logs.write(rows, [TENSORBOARD])
        logs.close()
    events = EventAccumulator(str(tmp_path / TENSORBOARD)).Reload().Scalars("train/win_rate")
    assert [(event.step, event.value) for event in events] == [(row["steps"], row["win_rate"]) for row in ROWS]
    assert set(threading.enumerate()) <= threads


def test_a_log_that_cannot_be_written_warns_once_and_catches_up(tmp_path):
    (tmp_path / LOG).mkdir()
    (tmp_path / TENSORBOARD).touch()
    logs = Logs(tmp_path, {})
    with pytest.warns(UserWarning, match="training goes on") as caught:
        for _ in range(2):
            logs.write(ROWS, [LOG, TENSORBOARD])
    logs.close()
    assert len(caught) == 2
    (tmp_path / LOG).rmdir()
    for count in (2, 3):
        logs.catch_up(ROWS[:count])
        assert len((tmp_path / LOG).read_text().splitlines()) == count + 1
