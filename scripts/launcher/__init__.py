"""What `run.py` does. Standard library, Python 3.9.

`start` runs on the user's `python3`: it finds the environment or has `build` make it, then
replaces itself with that environment's Python, which runs `inside`.
"""
