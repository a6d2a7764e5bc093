"""Defaults for options, from `[tool.ndport]` in the nearest pyproject.toml that has the table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click


class BadDefaults(click.ClickException):
    """`[tool.ndport]` has an unknown key or a value that its option would refuse."""

    exit_code = 2


def defaults_for(context: click.Context, group: click.Group, name: str) -> dict[str, Any]:
    """The table's keys hold for each command that has the option, and a subtable's for one."""
    if not (found := _nearest_table()):
        return {}
    path, table = found
    commands = group.list_commands(context)

    def options_of(command_name: str) -> dict[str, click.Option]:
        command = group.get_command(context, command_name)
        return {
            spelling.lstrip("-"): option
            for option in (command.params if command else ())
            if isinstance(option, click.Option)
            for spelling in [max(option.opts, key=len)]
        }

    options = options_of(name)
    shared = {_key(key): value for key, value in table.items() if not isinstance(value, dict)}
    own = table.get(name)
    specific = {_key(key): value for key, value in own.items()} if isinstance(own, dict) else {}
    for key, value in table.items():
        if isinstance(value, dict) and key not in commands:
            raise _unknown(f"{path}: [tool.ndport] has no command", key, commands)
    if others := [key for key in shared if key not in options]:
        known = [key for command in commands for key in options_of(command)]
        if unknown := [key for key in others if key not in known]:
            raise _unknown(f"{path}: [tool.ndport] has no option", unknown[0], known)
    if unknown := [key for key in specific if key not in options]:
        raise _unknown(f"{path}: [tool.ndport.{name}] has no option", unknown[0], list(options))
    defaults = {}
    for key, value in (shared | specific).items():
        if key in options:
            try:
                defaults[str(options[key].name)] = _as_typed(context, options[key], value, path)
            except click.BadParameter as error:
                raise BadDefaults(f"{path}: `{key}` under [tool.ndport]: {error.message}") from None
    return defaults


def _key(text: str) -> str:
    return text.replace("_", "-")


def _unknown(start: str, key: str, known: list[str]) -> BadDefaults:
    from ndport.translator.manifest.fields import closest

    return BadDefaults(f"{start} `{key}`; {closest(key, known) or 'see --help for the names'}")


def _as_typed(context: click.Context, option: click.Option, value: Any, path: Path) -> Any:
    """The value as the command line would give it. Raises where the option would refuse it."""
    if option.is_flag != isinstance(value, bool):
        wanted = "true or false" if option.is_flag else "a text, a number or a list"
        raise click.BadParameter(f"give {wanted}")
    if not option.is_flag:
        items = [str(item) for item in (value if isinstance(value, list) else [value])]
        if option.metavar in ("DIR", "FILE"):
            items = [str(path.parent / item) for item in items]
        value = items if option.multiple else ",".join(items)
    option.process_value(context, value)
    return value


def _nearest_table() -> tuple[Path, Mapping[str, Any]] | None:
    for folder in (Path.cwd(), *Path.cwd().parents):
        path = folder / "pyproject.toml"
        try:
            text = path.read_bytes().decode("utf-8-sig", errors="replace")
        except OSError:
            continue
        if "ndport" not in text:
            continue
        import tomllib

        try:
            tools = tomllib.loads(text).get("tool")
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise BadDefaults(f"{path} is not valid TOML: {error}") from None
        if isinstance(tools, dict) and "ndport" in tools:
            if not isinstance(tools["ndport"], dict):
                raise BadDefaults(f"{path}: tool.ndport must be a table")
            return path, tools["ndport"]
    return None
