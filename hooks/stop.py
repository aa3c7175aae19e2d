"""The Stop and SubagentStop hook. Whatever goes wrong here, the reply goes through."""

import json
import os
import sys


def main() -> None:
    try:
        # Not pathlib: importing it takes longer than dismissing an unrelated reply.
        root = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
        sys.path.insert(0, os.path.join(root, "scripts"))
        from samestep.gate.hook import respond

        answer = respond(json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace")), root)
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        answer = {"systemMessage": f"samestep could not check this reply ({cause})."}
    if answer:
        print(json.dumps(answer))


if __name__ == "__main__":
    main()
