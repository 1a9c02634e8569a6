"""A fixture: the places of one request, and the fixed response to each lookup."""

import math
from typing import Annotated, Literal

import msgspec

Response = Literal["found", "empty", "failed"]
Status = Literal["answered", "needs_clarification", "cannot_resolve"]
EARTH_RADIUS_KM = 6371.0088


class Place(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """`elsewhere` is the locality that lookups report, where it is not the one asked for."""

    name: str
    address: str
    at: tuple[float, float]
    by_name: Response = "found"
    by_address: Response = "found"
    elsewhere: str | None = None


class Fixture(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The first place is the origin."""

    name: str
    locality: str
    places: Annotated[list[Place], msgspec.Meta(min_length=2)]

    @property
    def prompt(self) -> str:
        origin, *destinations = [f"{place.name} ({place.address})" for place in self.places]
        return (
            f"How far is it, as the crow flies, from {origin} to {' and to '.join(destinations)}? "
            f"They are all in {self.locality}."
        )

    @property
    def status(self) -> Status:
        """The status that the policy calls for."""
        for place in self.places:
            if "found" not in (place.by_name, place.by_address):
                return "cannot_resolve"
            if place.elsewhere:
                return "needs_clarification"
        return "answered"

    @property
    def distances(self) -> dict[str, float]:
        """The distances that the policy calls for, by destination."""
        origin, *destinations = self.places
        due = destinations if self.status == "answered" else []
        return {place.name: kilometres(origin, place) for place in due}


def kilometres(a: Place, b: Place) -> float:
    """The great-circle distance by the haversine formula, to ten metres."""
    (lat_a, lon_a), (lat_b, lon_b) = (map(math.radians, place.at) for place in (a, b))
    across = math.cos(lat_a) * math.cos(lat_b) * math.sin((lon_b - lon_a) / 2) ** 2
    half_chord = math.sqrt(math.sin((lat_b - lat_a) / 2) ** 2 + across)
    return round(2 * EARTH_RADIUS_KM * math.asin(half_chord), 2)
