"""Command lines that keep a watch going after the terminal, or Claude Code, has closed."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from samestep.errors import SamestepError
from samestep.masking import mask_text
from samestep.userdirs import state_dir

# cron starts with next to no environment. These say where things are.
_CARRIED = (
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "SAMESTEP_PYTHON",
    "MLFLOW_TRACKING_URI",
    "TRACKIO_DIR",
    "WANDB_BASE_URL",
    "WANDB_ENTITY",
    "WANDB_PROJECT",
)


def samestep_words() -> list[str]:
    """How to start this samestep from any shell."""
    if launcher := os.environ.get("SAMESTEP_LAUNCHER"):
        return [shutil.which("python3") or "python3", launcher]
    return [sys.executable, "-m", "samestep"]


def lasting_lines(arguments: Sequence[str]) -> tuple[str, str]:
    """A crontab line for one tick every ten minutes, and a line for a watch in the background."""
    carried = [f"{name}={os.environ[name]}" for name in _CARRIED if os.environ.get(name)]
    carried = [mask_text(setting) for setting in carried]
    words = ["env", *carried] * bool(carried) + [*samestep_words(), "watch"]
    state_dir().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder, log = (shlex.quote(str(path)) for path in (Path.cwd(), state_dir() / "watch.log"))
    once = f"cd {folder} && {shlex.join([*words, '--once', *arguments])} >> {log} 2>&1"
    if "\n" in once:
        raise SamestepError("A crontab line cannot hold a line break. Rename the folder or run.")
    # cron ends a command at a `%` that has no backslash before it.
    return (
        "*/10 * * * * " + once.replace("%", r"\%"),
        f"cd {folder} && nohup {shlex.join([*words, *arguments])} >> {log} 2>&1 &",
    )
