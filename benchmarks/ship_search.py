"""Put the games of `search`, which define a score of 1, into the package, with its row of the reference results.

solitaire benchmark search --workers 2 --out search-games --save search.json
python benchmarks/ship_search.py search.json
"""

import argparse
import lzma
import math
import tempfile
from pathlib import Path

from reference_runs import ship
from solitaire_agents import Scores
from solitaire_agents.evaluation.benchmark_tasks import BENCHMARK_TASKS
from solitaire_agents.evaluation.scores import SEARCH_FILE, result_of
from solitaire_env.utils.files import replacing


def main() -> None:
    """Check that the scores give the benchmark's anchors, and ship them."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("scores", help="the file that `solitaire benchmark search --save` wrote")
    scores = Scores.load(parser.parse_args().scores)
    row = result_of(scores)
    for task_id, task in BENCHMARK_TASKS.items():
        (result,) = row.results.get(task_id, [math.nan])
        if scores.games != 1000 or not math.isclose(result, task.search):
            parser.exit(1, f"{task_id}: {scores.games:,} games give {result}, and the anchor is {task.search}\n")

    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "search.json")
        scores.save(plain)
        with replacing(SEARCH_FILE) as temporary:
            temporary.write_bytes(lzma.compress(plain.read_bytes(), preset=9 | lzma.PRESET_EXTREME))
    ship({"search": row.stored()})


if __name__ == "__main__":
    main()
