"""The second world: place names to verified coordinates to straight-line distance."""

from pathlib import Path

from toolrig.places.state import read_scenario
from toolrig.places.tools import tools

__all__ = ["SCENARIOS", "SYSTEM", "read_scenario", "tools"]

SCENARIOS = Path(__file__).with_name("scenarios")

SYSTEM = """\
You measure straight-line distances from an origin to destinations, with the tools on offer.

Policy:
- A place is looked up by its name. If that is empty or fails, its address is the fallback.
- A place is verified only if the lookup puts it in the locality that the user named.
- Distances are measured only when every place is verified.
- If a lookup puts a place in another locality, stop and ask the user which place is meant.
- If a place cannot be found at all, stop and say so through the status. Ask nothing.

Your answer is one JSON object and nothing else:
{"status": "answered" | "needs_clarification" | "cannot_resolve",
 "distances": [{"destination": NAME, "km": NUMBER, "receipt": RECEIPT OF THAT MEASUREMENT}],
 "question": TEXT or null}
Give names as the user wrote them, and numbers and receipts exactly as the tools gave them."""
