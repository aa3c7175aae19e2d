"""Each fault ends in a working command or a clear error, and the next start is not harmed."""

import os
import shutil
import signal
import time
from pathlib import Path

import pytest
from uv import find_uv_bin

from support.confinement import mounted

NEED = ("--need", "six", "demo")


def stalled_install(user, *arguments):
    """Start a command whose installer stops for good with its work half done."""
    reached = user.tmp / "installer-pid"
    halve = "PATH=/usr/bin:/bin; find . -name core.py -delete -o -name six.py -delete"
    announce = f'echo $$ > "{reached}.new"; mv "{reached}.new" "{reached}"'
    user.put_script("uv", f'"{find_uv_bin()}" "$@"; {halve}; {announce}; exec sleep 120')
    process, deadline = user.start("probe", *arguments), time.monotonic() + 90
    while not reached.exists():
        assert process.poll() is None and time.monotonic() < deadline
        time.sleep(0.02)
    user.put("uv", find_uv_bin())
    return process, int(reached.read_text())


def test_eight_starts_at_once_install_once(user):
    processes = [user.start("probe", *NEED) for _ in range(8)]
    messages = "".join(process.communicate(timeout=180)[1] for process in processes)
    assert [process.returncode for process in processes] == [0] * 8, messages
    assert messages.count("first run") == messages.count("adding the `demo` extra") == 1
    assert len(user.cached()) == 1


@pytest.mark.parametrize("stage", ["core", "extra"])
def test_a_kill_during_an_install(user, stage, request):
    if stage == "extra":
        shutil.rmtree(request.getfixturevalue("environment") / "layers/demo")
    process, installer = stalled_install(user, *NEED)
    process.kill()
    process.wait()
    try:
        # The orphaned installer is still there, and must not hold up the next start.
        user.probe(*NEED)
    finally:
        os.kill(installer, signal.SIGKILL)
    assert len(user.cached()) == 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_stops_the_installer_and_leaves_nothing(user, number):
    process, installer = stalled_install(user)
    process.send_signal(number)
    _, messages = process.communicate(timeout=60)
    assert process.returncode == 130 and messages.endswith("samestep: interrupted\n")
    assert user.cached() == []
    with pytest.raises(ProcessLookupError):
        os.kill(installer, 0)


@pytest.mark.parametrize("size", ["4k", "200k"])
def test_a_full_disk(user, size):
    message = user.error(under=mounted(user.home, f"size={size}"))
    assert "No space left" in message and "XDG_CACHE_HOME" in message
    assert "with pip" not in message


def test_a_read_only_home(user):
    under = mounted(user.home, "ro")
    assert user.probe(*NEED, under=under)["prefix"].startswith(str(user.tmp))
    assert user.probe(*NEED, under=under)["err"] == ""


def test_a_spare_folder_that_others_can_write_to_is_not_trusted(user):
    (user.home / ".cache").write_text("a file, so no cache can be made here")
    spare = Path(user.probe()["prefix"]).parent
    spare.chmod(0o777)
    assert "XDG_CACHE_HOME" in user.error()


def test_no_packages_to_be_had(user):
    message = user.error(UV_FIND_LINKS=user.tmp, PIP_FIND_LINKS=user.tmp)
    assert "uv: " in message and "pip: " in message and "SAMESTEP_PYTHON" in message
    assert user.cached() == []


def test_pip_takes_over_when_only_it_knows_the_mirror(user):
    assert "with pip" in user.probe(UV_FIND_LINKS=user.tmp)["err"]


def test_pip_takes_over_when_uv_cannot_run(user):
    user.put_script("uv", "")
    (user.bin / "uv").write_text("#!/removed/python\n")
    assert "with pip" in user.probe()["err"]


def _truncate(path):
    path.write_bytes(path.read_bytes()[:100])


def _dangle(path):
    path.unlink()
    path.symlink_to("/removed/python3")


DAMAGE = {
    "the Python is uninstalled": ("bin/python", _dangle),
    "the venv's settings are gone": ("pyvenv.cfg", Path.unlink),
    "the links to layers are gone": ("lib/*/site-packages/layers.pth", Path.unlink),
    "a package is gone": ("layers/core/click", shutil.rmtree),
    "a module is gone": ("layers/core/click/core.py", Path.unlink),
    "bytecode is cut short": ("layers/core/click/__pycache__/core.*", _truncate),
    "a module of an extra is gone": ("layers/demo/six.py", Path.unlink),
}


@pytest.mark.parametrize(("pattern", "harm"), DAMAGE.values(), ids=DAMAGE)
def test_a_damaged_cache_is_rebuilt(user, environment, pattern, harm):
    (path,) = environment.glob(pattern)
    harm(path)
    seen = user.probe(*NEED * ("demo" in pattern), "word")
    assert "installing" in seen["err"] and "Traceback" not in seen["err"]
    assert (seen["prefix"], seen["words"]) == (str(environment), ["word"])


def test_a_bug_is_not_taken_for_damage(user, environment):
    done = user.run("probe", "--crash")
    assert "RuntimeError: a bug" in done.stderr and "installing" not in done.stderr
