"""Prefixes that run a command with less than the tests themselves have."""

import os
import subprocess
import sys

from support import needs


def mounted(folder, options):
    """With a small file system of its own on `folder`."""
    return _in_own_mounts(f'mount -t tmpfs -o {options} none "$0"', folder)


def read_only(folder):
    """With `folder` as it is, but on a read-only mount."""
    return _in_own_mounts('mount --bind "$0" "$0" && mount -o remount,bind,ro "$0"', folder)


def _in_own_mounts(script, folder):
    prefix = [needs.program("unshare"), "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    script = f'mount() {{ {needs.program("mount")} "$@"; }}; {script} && cd "$PWD" && exec "$@"'
    return _tried([*prefix, "/bin/sh", "-c", script, str(folder)], "mount namespaces")


def unprivileged():
    """Without root's right to ignore a file's permissions."""
    if os.geteuid():
        return []
    dropped = ("--inh-caps=-all", "--bounding-set=-dac_override,-dac_read_search")
    return _tried([needs.program("setpriv"), *dropped], "capability sets")


def _tried(prefix, what):
    if subprocess.run([*prefix, sys.executable, "-S", "-c", ""], capture_output=True).returncode:
        needs.missing(f"{what} are not available")
    return prefix
