"""`python -m lpedge` is the `lpedge` command."""

from lpedge.cli import main

if __name__ == "__main__":
    main(prog_name="lpedge")
