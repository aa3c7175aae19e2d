import pytest

from support.launcher import User, miniature


@pytest.fixture(scope="session")
def small_plugin(tmp_path_factory):
    return miniature(tmp_path_factory.mktemp("plugin"))


@pytest.fixture
def user(tmp_path, small_plugin):
    return User(tmp_path, small_plugin)
