import shutil

import pytest

from support.launcher import User, miniature


@pytest.fixture(scope="session")
def small_plugin(tmp_path_factory):
    return miniature(tmp_path_factory.mktemp("plugin"))


@pytest.fixture
def user(tmp_path, small_plugin):
    return User(tmp_path, small_plugin)


@pytest.fixture(scope="session")
def _used_cache(tmp_path_factory, small_plugin):
    first = User(tmp_path_factory.mktemp("first-user"), small_plugin)
    first.probe("--need", "six", "demo")
    return first.cache


@pytest.fixture
def environment(user, _used_cache):
    """The user's environment, as an earlier run left it: with the `demo` extra."""
    shutil.copytree(_used_cache, user.cache, symlinks=True)
    (folder,) = user.cached()
    return folder
