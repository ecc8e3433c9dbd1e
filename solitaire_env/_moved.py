"""The import paths of earlier releases, which keep working. Old pickles and SB3 zips name them too."""

from solitaire_env._shared.old_paths import keep_importable

#: Each old module, and the modules that hold its names.
MOVES = {
    "analysis": ("solver.mistakes",),
    "batch": ("env.batch",),
    "buffers": ("env.buffers",),
    "checks": ("_shared.checks",),
    "compiled": ("engine.kernels",),
    "compiled.batch": ("engine.kernels.batch",),
    "compiled.beam": ("engine.kernels.beam",),
    "compiled.dealing": ("engine.kernels.new_deals",),
    "compiled.detours": ("engine.kernels.detours",),
    "compiled.hashing": ("engine.kernels.hashing",),
    "compiled.play": ("engine.kernels.play",),
    "compiled.search": ("engine.kernels.best_first",),
    "compiled.single": ("engine.kernels.single",),
    "contract": ("env.common",),
    "dealer": ("engine.dealer",),
    "deals": ("games.shuffles",),
    "engine": ("engine.compiler",),
    "files": ("_shared.files",),
    "game": ("play.game",),
    "jit": ("simd",),
    "masks": ("env.masks", "env.wrappers"),
    "moves": ("play.notation",),
    "options": ("env.options", "engine.variant"),
    "positions": ("play.positions",),
    "saves": ("play.saves", "_retired"),
    "searches": ("engine.searches",),
    "solver": ("solver.solutions",),
    "templates": ("games.templates",),
    "threads": ("env.threads",),
}

keep_importable("solitaire_env", MOVES)
