"""The benchmark rig: worlds, workflows and agents, joined by one loop that writes traces."""
