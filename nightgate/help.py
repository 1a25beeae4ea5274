"""Lays out `--help`: commands under headings, whole summaries, and an example for each."""

from typing import Any

from typer.core import TyperGroup

from nightgate.examples import EXAMPLES


class CommandGroup(TyperGroup):
    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        command = super().get_command(ctx, cmd_name)
        path = " ".join([*ctx.command_path.split()[1:], cmd_name])
        if command and path in EXAMPLES:
            # \b keeps the example on one line, so that it can be copied.
            command.epilog = f"\b\nExample:\n  nightgate {path} {EXAMPLES[path]}".rstrip()
        return command

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {}
        for name, command in self.commands.items():
            if not command.hidden:
                heading = getattr(command, "rich_help_panel", None)
                summary = (command.help or "").partition("\n\n")[0]
                rows = panels.setdefault(heading if isinstance(heading, str) else "Commands", [])
                rows.append((name, " ".join(summary.split())))
        for heading, rows in panels.items():
            with formatter.section(heading):
                formatter.write_dl(rows)
