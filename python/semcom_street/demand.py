"""Who sets off, when, and where they stop: SUMO's route file. How they drive and walk is SUMO's business."""

from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np

from semcom_street.movers import PEDESTRIAN, SIZES
from semcom_street.settings import Settings

HALF_LENGTH_M = 200.0
#: West to east on the array's side, and back.
EDGES = ("we", "ew")
ACCELERATION_M_S2 = {"car": 2.6, "van": 2.0, "bus": 1.2}
MIN_GAP_M = 2.5
HEADWAY_S = 1.0
#: Vehicles close up behind stops and slow leaders, so they set off this much further apart.
BUNCHING = 1.22
STOP_S = (2.0, 8.0)
#: Stops lie this near the array, where they matter.
STOP_WITHIN_M = 50.0
WALK_WITHIN_M = 70.0


def routes(settings: Settings, rng: np.random.Generator, end_s: float) -> bytes:
    root = Element("routes")
    for kind, (length, width, height) in SIZES.items():
        _add(
            root,
            "vType",
            id=kind,
            length=length,
            width=width,
            height=height,
            accel=ACCELERATION_M_S2[kind],
            minGap=MIN_GAP_M,
            tau=HEADWAY_S,
            speedFactor="normc(0.9,0.15,0.6,1.2)",
            lcKeepRight=0.3,
            lcAssertive=1.5,
        )
    _add(root, "vType", id=PEDESTRIAN, vClass="pedestrian")
    travellers = [_walker(rng) for _ in range(settings.traffic.pedestrians)]
    for edge in EDGES:
        _add(root, "route", id=edge, edges=edge)
        for lane in range(1, settings.street.lanes_each_way + 1):
            travellers += _lane(settings, rng, end_s, edge, lane)
    for number, traveller in enumerate(sorted(travellers, key=lambda each: float(each.attrib["depart"]))):
        traveller.set("id", str(number))
        root.append(traveller)
    return bytes(tostring(root))


def _add(parent: Element, tag: str, **attributes: object) -> None:
    SubElement(parent, tag, {name: str(value) for name, value in attributes.items()})


def _lane(settings: Settings, rng: np.random.Generator, end_s: float, edge: str, lane: int) -> list[Element]:
    """A column of vehicles. Its head starts on the road, and the rest enter as their turn comes."""
    traffic = settings.traffic
    shares = np.array([traffic.cars, traffic.vans, traffic.buses])
    speed = min(0.75 * traffic.speed_limit_m_s, (traffic.gap_m - MIN_GAP_M) / HEADWAY_S)
    column: list[Element] = []
    front_m = 1.4 * HALF_LENGTH_M
    slack_m = BUNCHING * traffic.gap_m - MIN_GAP_M
    while True:
        front_m = front_m - MIN_GAP_M - rng.gamma(4, slack_m / 4)
        if front_m <= -speed * end_s:  # it would not enter before the end
            return column
        kind = str(rng.choice(list(SIZES), p=shares / shares.sum()))
        start = {
            "depart": f"{max(0, -front_m) / speed:.2f}",
            "departPos": f"{max(0, front_m):.2f}",
            "departLane": str(lane),
            "departSpeed": "max",
        }
        vehicle = Element("vehicle", start, type=kind, route=edge)
        stop_m = HALF_LENGTH_M + rng.uniform(-STOP_WITHIN_M, STOP_WITHIN_M)
        if lane == 1 and rng.random() < traffic.stop_share and stop_m > front_m + 50:
            _add(
                vehicle,
                "stop",
                lane=f"{edge}_1",
                endPos=f"{stop_m:.2f}",
                duration=f"{rng.uniform(*STOP_S):.1f}",
            )
        column.append(vehicle)
        front_m -= SIZES[kind][0]


def _walker(rng: np.random.Generator) -> Element:
    start_m = HALF_LENGTH_M + rng.uniform(-WALK_WITHIN_M, WALK_WITHIN_M)
    person = Element("person", type=PEDESTRIAN, depart="0", departPos=f"{start_m:.2f}")
    _add(person, "walk", edges=rng.choice(EDGES), arrivalPos=rng.choice([1, 2 * HALF_LENGTH_M - 1]))
    return person
