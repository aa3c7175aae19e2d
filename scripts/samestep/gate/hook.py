"""What the hook answers to one Stop or SubagentStop event.

Most replies have nothing to do with training, so the rules are imported only for those that may.
"""

from __future__ import annotations

from samestep.gate import glance, transcript

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_OUR_AGENTS = "samestep:"
# Characters read from each end of a reply, so that the longest is checked before the host gives up.
_MOST_READ = 50_000


def respond(event: dict[str, Any], root: str) -> dict[str, str] | None:
    """The JSON to print, or None to let the reply through in silence. `root` is the plugin's."""
    agent = str(event.get("agent_type") or _OUR_AGENTS)
    by_agent = event.get("hook_event_name") == "SubagentStop"
    if by_agent and not agent.startswith(_OUR_AGENTS):
        return None
    path = event.get("agent_transcript_path" if by_agent else "transcript_path")
    question, blocks = transcript.last_exchange(str(path or ""))
    reply = event.get("last_assistant_message")
    # The event holds only the last text block, and the transcript may lag behind it.
    if reply is None or (blocks and blocks[-1].strip() == reply.strip()):
        reply = "\n\n".join(blocks)
    if len(reply) > 2 * _MOST_READ:
        reply = f"{reply[:_MOST_READ]}\n\n{reply[-_MOST_READ:]}"
    session = str(event.get("session_id") or "")
    if not (glance.may_be_about_training(reply, question) or glance.mentions_a_run(reply, session)):
        return None

    from samestep.gate.answer import judge

    return judge(event, reply, question, root)
