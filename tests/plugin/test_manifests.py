import json

import samestep
from support.claude import Claude, bash
from support.needs import ROOT


def test_both_manifests_agree_with_each_other_and_the_package():
    # Claude Code reads one and other agents the other; a symlink would fail `--strict`.
    portable = (ROOT / "plugin.json").read_text()
    assert (ROOT / ".claude-plugin" / "plugin.json").read_text() == portable
    assert json.loads(portable)["version"] == samestep.__version__


def test_claude_code_validates_the_marketplace_and_the_plugin(tmp_path):
    claude = Claude(tmp_path)
    for target in (".", ".claude-plugin/plugin.json"):
        session = claude.run("plugin", "validate", "--strict", target, cwd=ROOT)
        assert session.status == 0, session.out + session.err


def test_a_command_that_no_skill_allows_asks_for_permission(tmp_path):
    """Without this, the tests that find no permission prompt could not fail."""
    session = Claude(tmp_path).ask("Hello", [bash("python3 -c 'print(1)'"), "Denied."])
    assert "samestep" in [plugin["name"] for plugin in session.loaded["plugins"]]
    assert [call["tool_name"] for call in session.denied] == ["Bash"]
    assert "approval" in session.tool_outputs[0]
    assert session.reply == "Denied."
    assert "Hello" in session.seen(0)
