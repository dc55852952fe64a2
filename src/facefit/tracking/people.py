"""The ids that users see: one for each track, and one for each person."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facefit import limits
from facefit.arrays import Floats
from facefit.tracking.identity import Identity
from facefit.tracking.scene_settings import SceneSettings
from facefit.tracking.sighting import unit


class _Person(NamedTuple):
    """latest: their newest track. earlier: the sum of the others' directions."""

    latest: Identity
    earlier: Floats


class People:
    """The people of one video. Past `limits.MAX_PEOPLE`, those who were seen longest ago are forgotten."""

    def __init__(self, settings: SceneSettings) -> None:
        self._settings = settings
        self._people: dict[int, _Person] = {}
        self._n_faces = self._n_people = 0

    def number(self, identities: Sequence[Identity]) -> list[Identity]:
        """Give new tracks their ids, for good. Return the earlier tracks that they take over from."""
        people, replaced = list(self._people.values()), []
        links = self._link(identities, people) if people else {}
        for identity in identities:
            identity.face_id, self._n_faces = self._n_faces, self._n_faces + 1
            if identity in links:
                latest, earlier = links[identity]
                identity.person_id, earlier = latest.person_id, earlier + latest.looks
                replaced.append(latest)
            else:
                identity.person_id, self._n_people = self._n_people, self._n_people + 1
                earlier = np.zeros_like(identity.looks)
            self._people[identity.person_id] = _Person(identity, earlier)
        if len(self._people) > limits.MAX_PEOPLE:
            by_time = sorted(self._people.items(), key=lambda entry: entry[1].latest.time)
            self._people = dict(by_time[-limits.MAX_PEOPLE :])
        return replaced

    def _link(self, identities: Sequence[Identity], people: list[_Person]) -> dict[Identity, _Person]:
        """A track goes to the person whom it is most like, if that is beyond doubt."""
        settings = self._settings
        looks = unit(np.array([p.latest.looks for p in people]) + np.array([p.earlier for p in people]))
        last_seen = np.array([person.latest.time for person in people])
        offers = []
        for identity in identities:
            likeness, gone = looks.dot(identity.looks), last_seen < identity.began
            best = int(np.where(gone, likeness, -np.inf).argmax())
            # The more people, the likelier one is alike by chance, and then others are nearly as alike.
            # Those who may be the same person under another id are no such rivals.
            rivals = ~gone | (looks.dot(looks[best]) < settings.link)
            needed = likeness[rivals].max(initial=-1) + settings.margin
            if gone[best] and likeness[best] >= max(settings.link, needed):
                offers.append((likeness[best], best, identity))
        winners = {best: identity for _, best, identity in sorted(offers, key=lambda offer: offer[0])}
        return {identity: people[best] for best, identity in winners.items()}
