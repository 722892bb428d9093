"""The entry point of `python -m locograsp_deploy`."""

from locograsp_deploy.cli.main import main

if __name__ == "__main__":  # Child processes import this file too.
    raise SystemExit(main())
