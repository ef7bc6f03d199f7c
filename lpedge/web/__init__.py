"""The web page: a process of its own, which reaches the gate only through the service's socket and the store.

Its dependencies are the extra `lpedge[web]`.
"""
