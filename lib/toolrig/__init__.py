"""The benchmark rig: worlds, workflows and agents, joined by one loop that writes traces."""

# Written into every trace. Raise it with any change to what an agent sees.
RIG_VERSION = "1"
