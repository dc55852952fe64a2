"""The ids that users see: one for each track, and one for each person."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from facefit import limits
from facefit.arrays import Floats
from facefit.tracking.embedding import unit
from facefit.tracking.identity import Identity
from facefit.tracking.settings import Settings
from facefit.tracking.sighting import likeness, most_varied, vectors_of


class _Person(NamedTuple):
    """latest: their newest track, in `shot`. earlier: the most varied vectors of the others."""

    latest: Identity
    shot: int
    earlier: Floats

    @property
    def vectors(self) -> Floats:
        return np.concatenate([self.earlier, vectors_of(self.latest.sightings)])


class People:
    """The people of one video. Past `limits.MAX_PEOPLE`, those who were seen longest ago are forgotten."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._people: dict[int, _Person] = {}
        self._n_faces = self._n_people = 0

    def number(self, identities: Sequence[Identity], shot: int) -> list[Identity]:
        """Give new tracks their ids, for good. Return the earlier tracks that they take over from."""
        people, replaced = list(self._people.values()), []
        links = self._link(identities, people, shot) if people else {}
        for identity in identities:
            identity.face_id, self._n_faces = self._n_faces, self._n_faces + 1
            if identity in links:
                latest, earlier = links[identity].latest, links[identity].vectors
                identity.person_id, earlier = latest.person_id, earlier[most_varied(earlier)]
                replaced.append(latest)
            else:
                identity.person_id, self._n_people = self._n_people, self._n_people + 1
                earlier = vectors_of(identity.sightings)[:0]
            self._people[identity.person_id] = _Person(identity, shot, earlier)
        if len(self._people) > limits.MAX_PEOPLE:
            by_time = sorted(self._people.items(), key=lambda entry: entry[1].latest.time)
            self._people = dict(by_time[-limits.MAX_PEOPLE :])
        return replaced

    def _link(
        self, identities: Sequence[Identity], people: list[_Person], shot: int
    ) -> dict[Identity, _Person]:
        """A track goes to the person whom it is most like, if that is beyond doubt."""
        settings = self._settings
        looks = unit(np.array([person.vectors.sum(axis=0) for person in people]))
        last_seen = np.array([person.latest.time for person in people])
        offers = []
        for identity in identities:
            rough, gone = looks.dot(identity.looks), last_seen < identity.began
            best = int(np.where(gone, rough, -np.inf).argmax())
            # The more people, the likelier one is alike by chance, and then others are nearly as alike.
            # Those who may be the same person under another id are no such rivals.
            rivals = ~gone | (looks.dot(looks[best]) < settings.link)
            # Within a shot, the room makes strangers more alike.
            least = settings.resume if people[best].shot == shot else settings.link
            needed = max(rough[rivals].max(initial=-1) + settings.margin, least)
            fine = likeness(people[best].vectors, vectors_of(identity.sightings)) if gone[best] else -1
            if fine >= needed:
                offers.append((fine, best, identity))
        winners = {best: identity for _, best, identity in sorted(offers, key=lambda offer: offer[0])}
        return {identity: people[best] for best, identity in winners.items()}
