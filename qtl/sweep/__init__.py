"""From a command line to finished, logged runs.

overrides → composer → options → job (with its signature) → launcher → task → progress.
"""
