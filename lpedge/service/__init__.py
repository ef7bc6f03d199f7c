"""The running box: its configuration, the loop that joins camera, vision, lane, outputs and store, and its socket.

Nothing is imported here, so that a command pays only for the modules it uses.
"""
