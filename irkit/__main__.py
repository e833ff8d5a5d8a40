"""Run the command line as ``python -m irkit``."""

from irkit.cli import main

raise SystemExit(main())
