"""The part of legacy.py that is about reports, scores and verdicts."""

OLD_MODULES = ("report", "survey", "evaluation.comparison", "evaluation.display")
HOMES = {
    "Comparison": "evaluation.compare",
    "Played": "evaluation.report",
    "Report": "evaluation.report",
    "SeedComparison": "evaluation.compare",
    "Survey": "evaluation.survey",
    "Table": "evaluation.tables",
    "Verdict": "evaluation.survey",
}
