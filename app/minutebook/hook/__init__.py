"""The command that agents run on their events, the logs that it leaves, and what follows those logs.

An agent waits for `send.py`, so this file and that one import as little as they can.
"""
