"""What import-linter's contracts in pyproject.toml cannot see: a circle through a package's own `__init__.py`."""

import graphlib

import grimp


def test_the_only_import_circle_is_a_games_use_of_its_pictures():
    graph = grimp.build_graph("solitaire_env", "solitaire_agents", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) - {module} for module in graph.modules}
    imports["solitaire_env.play.game"] -= graph.find_descendants("solitaire_env.render")
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(graph.modules) > 100
