"""The configuration file as plain tables, before any key is checked."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lpedge.errors import LpedgeError

DEFAULT_PATH = Path("/etc/lpedge/lpedge.toml")
EXAMPLE_PATH = Path(__file__).with_name("example.toml")
DEFAULT_STATE_DIR = "/var/lib/lpedge"
LARGEST_FILE = 100_000  # bytes


class ConfigError(LpedgeError):
    """The configuration cannot be used. The message holds no secret."""


def read_document(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(LARGEST_FILE + 1)
    except FileNotFoundError:
        raise ConfigError(f"{path}: no such file. Start from a copy of {EXAMPLE_PATH}") from None
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    if len(content) > LARGEST_FILE:
        raise ConfigError(f"{path}: over {LARGEST_FILE // 1000} kB, which is too large for a configuration")
    try:
        text = content.decode("utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise ConfigError(f"{path}: not UTF-8 text. Save it again with the encoding UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: {_explain(str(error), text)}") from None
    except (RecursionError, ValueError):
        raise ConfigError(f"{path}: a value is nested too deeply or has too many digits") from None


def state_dir_of(config_path: Path, document: Mapping[str, Any]) -> Path:
    """Whatever else is wrong with the file."""
    return beside(config_path, str(document.get("state_dir", DEFAULT_STATE_DIR)))


def beside(config_path: Path, written: str) -> Path:
    """A path from the file. A relative one starts at the file's folder, so it is the same for every command."""
    return config_path.absolute().parent / os.path.expanduser(os.path.expandvars(written))


def _explain(complaint: str, text: str) -> str:
    """Add the key and the likely fix. The line itself is never shown, as it may hold a password."""
    lines = text.split("\n")
    number = re.search(r"at line (\d+)", complaint)
    key = re.match(r"\s*([\w.-]+)\s*=", lines[int(number[1]) - 1 if number else -1])
    if complaint.startswith("Cannot"):
        fix = "Give each key and table once; only [[serial]], with double brackets, may repeat"
    else:
        fix = 'Write key = value: text in straight quotes ("list"), numbers like 0.5, true and false in lower case'
    return f"{f'{key[1]}: ' if key else ''}{complaint}. {fix}"
