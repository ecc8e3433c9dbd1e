"""`python -m solitaire_agents` is the `solitaire` command."""

from solitaire_agents.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
