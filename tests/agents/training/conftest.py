import pytest


@pytest.fixture
def no_curve(monkeypatch):
    """Drawing the curve takes longer than a tiny run."""
    monkeypatch.setattr("solitaire_agents.training.logs.Logs._write_curve", lambda *_: None)
