"""The `lpedge` command. Each public module here is one subcommand, exported as `command`."""

import importlib
import pkgutil
from typing import Any

import click

from lpedge.errors import LpedgeError


class _Subcommands(click.Group):
    """Imports only the subcommand that runs, which keeps start-up short on a Pi."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(__path__) if not module.name.startswith("_"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except LpedgeError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lpedge")
def main() -> None:
    """Find and read number plates, and ask a gate to open."""
