"""Which geoms touch which, and with what friction."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations_with_replacement, product
from typing import Any

from tarsus.formats.mjcf.bodies import WORLD, Bodies
from tarsus.formats.mjcf.geoms import Geom, Surface

_PAIR_BITS = range(32, 62)  # of a mask; MuJoCo's own have 32


class Contacts:
    """Gives the links their shapes."""

    def __init__(self, bodies: Bodies) -> None:
        self._bodies = bodies
        self._paired = self._read_pairs()
        moving = [geom for geom in bodies.geoms if geom.link != WORLD and geom.touches]
        self.obstacles = [geom for geom in bodies.geoms if geom.link == WORLD and self._bears(geom, moving)]
        self._fit_masks(moving)
        self.surfaces: dict[str, Surface] = {}  # of the links
        by_link = defaultdict(list)
        for geom in bodies.geoms:
            by_link[geom.link].append(geom)
        for link, geoms in by_link.items():
            self._dress(link, geoms)
        for geom in (*moving, *self.obstacles):
            if geom.node.number("condim", 3) > 3:
                geom.node.note("A contact point resists neither spinning nor rolling, so condim is 3 for")
        self.exclusions = tuple(self._read_exclusions())

    def _read_pairs(self) -> set[frozenset[Geom]]:
        """Each geom that comes first in a pair of moving geoms gets a bit of its own."""
        bodies, pairs = self._bodies, set()
        geoms, bits = {geom.node.name: geom for geom in bodies.geoms if geom.node.name}, dict[Geom, int]()
        for node in bodies.root.within("contact", "pair"):
            first, second = (
                bodies.defaults.apply(node).named(key, geoms, "geom") for key in ("geom1", "geom2")
            )
            if WORLD not in (first.link, second.link):
                if first not in bits and len(bits) == len(_PAIR_BITS):
                    node.leave_out(f"Only {len(bits)} geoms can come first in pairs, so these were left out")
                    continue
                bit = bits[first] = bits.get(first) or 1 << _PAIR_BITS[len(bits)]
                first.mask, second.mask = (
                    (first.mask[0] | bit, first.mask[1]),
                    (second.mask[0], second.mask[1] | bit),
                )
            first.touches = second.touches = bodies.settings.has("contact")
            pairs.add(frozenset((first, second)))
        return pairs

    def _meet(self, first: Geom, second: Geom) -> bool:
        return first.meets(second) or frozenset((first, second)) in self._paired

    def _bears(self, fixed: Geom, moving: list[Geom]) -> bool:
        """Whether a geom of the world is touched by anything. In a file without bodies, others may come."""
        is_empty = len(self._bodies.links) == 1
        return fixed.touches and (is_empty or any(self._meet(fixed, geom) for geom in moving))

    def _fit_masks(self, moving: list[Geom]) -> None:
        """The ground and the terrain have the mask (1, 1). If that bit means more, all bits move up."""
        grounded = {}
        for geom in moving if self.obstacles else ():
            met = {self._meet(geom, fixed) for fixed in self.obstacles}
            grounded[geom] = any(met)
            if len(met) > 1:
                geom.node.note("These geoms touch all of the ground and the terrain, not only some of it")
        if any(touches != bool((geom.mask[0] | geom.mask[1]) & 1) for geom, touches in grounded.items()):
            for geom, touches in grounded.items():
                geom.mask = (geom.mask[0] << 1 | touches, geom.mask[1] << 1)

    def _dress(self, link: str, geoms: list[Geom]) -> None:
        touching = [geom for geom in geoms if geom.touches and link != WORLD]
        collisions = {geom: geom.shape(touches=True) for geom in touching}
        shown = [geom for geom in geoms if geom.is_shown and not (link == WORLD and geom in self.obstacles)]
        visuals = [collisions.get(geom) or geom.shape(touches=False) for geom in shown]
        self._bodies.links[link] = replace(
            self._bodies.links[link],
            collisions=tuple(filter(None, collisions.values())),
            visuals=tuple(filter(None, visuals)),
        )
        if touching:
            leading = max(
                touching, key=lambda geom: (geom.surface.priority, geom.surface.has_friction, geom.surface.mu)
            )
            self.surfaces[link] = leading.surface
            if any(geom.surface != leading.surface for geom in touching):
                leading.node.note(
                    "A link is of one material, so these geoms gave their friction to their whole body"
                )

    def _read_exclusions(self) -> Iterator[tuple[str, str]]:
        """Those of the file, and the parents and children that helper links keep from being neighbours."""
        bodies, tree = self._bodies, self._bodies.tree()
        for node in bodies.root.within("contact", "exclude"):
            first, second = (node.named(key, bodies.places, "body").link for key in ("body1", "body2"))
            if WORLD in (first, second):
                node.leave_out("Nothing is excluded from the ground and the terrain, so these were left out")
            else:
                yield first, second
        if not bodies.settings.has("filterparent"):
            bodies.root.note("A body never touches its parent, so filterparent stays enabled in")
        parts = defaultdict(list)
        for link in self.surfaces:
            parts[tree.rigid_root(link)].append(link)
        for body, links in parts.items():
            above = [joint.parent for joint in reversed(tree.joints_to(body))]
            parent = next((link for link in above if not tree.link[link].is_helper), WORLD)
            if above and parent != above[0] and tree.rigid_root(parent) != WORLD:
                yield from product(parts.get(tree.rigid_root(parent), ()), links)


def material_name(surface: Surface) -> str:
    name = f"mu_{surface.mu:g}" + ("" if surface.has_friction else "_slick")
    return f"{name}_priority_{surface.priority}" if surface.priority else name


def friction_keys(moving: Iterable[Surface], fixed: dict[str, Surface]) -> list[dict[str, Any]]:
    """The scene's `friction` between some links' surfaces, and between them and some named materials."""
    own = {material_name(surface): surface for surface in moving}
    pairs = [*combinations_with_replacement(own.items(), 2), *product(own.items(), fixed.items())]
    mus = {(first, second): one.mu_against(other) for (first, one), (second, other) in pairs}
    return [{"between": names, "mu": mu} for names, mu in mus.items()]
