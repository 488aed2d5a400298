"""From a command line to finished, logged runs.

command → request (overrides → composer → configs) → sweep (options → jobs → folders)
→ Hydra's entry point, sweeper and launcher → task → journal → progress → summary.
"""
