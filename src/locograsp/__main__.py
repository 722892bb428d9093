"""Runs the `locograsp` command, as `python -m locograsp`."""

from locograsp.cli.main import main

raise SystemExit(main())
