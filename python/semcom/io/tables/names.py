"""What a column's name says: what it holds, and in which unit."""

import re
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from semcom.io.tables.units import WORDS, spelt

_WHOSE = "(user|ue|vehicle|veh|car|gps|gnss|pos|position|location|field)_"
_STATION = "(bs|base|station|base_station)_"
_LAT, _LON = "(lat|latitude)", "(lon|long|lng|longitude)"
_ID = "(id|idx|index|name|no|nr|number)"
_CLOCK = "(utc|gps|gnss|unix|epoch|elapsed|sim|simulation|system|local|rel|relative|timestep|boot)"
_SINCE = f"since_(start|({_CLOCK}_)?epoch)"
_SENDER = "(user|ue|sender|vehicle|veh|car|device|node|agent|object|track|tracker|tag|drone|uav|client)"
#: Words that say whose gap it is or how it was measured, and leave it a gap.
_SIDE = (
    "(front|rear|ahead|forward|next|nearest|lead|leader|leading|preceding|predecessor|follower|following|ego"
    "|host|vehicles?|veh|cars?|trucks?|platoon|targets?|objects?|obj|obstacle|bumpers?|inter|intervehicle|ivs"
    "|space|longitudinal|long|net|relative|rel|radar|lidar|laser|gps|gnss|rtk|sensors?|field|sonar|ultrasonic"
    "|tof|uwb|camera|stereo|acc|measured|observed|true|ground|truth|gt|raw|filtered|smoothed|corrected"
    "|calibrated|cleaned|interpolated|fused|simulated|sim|actual|current|estimated|est|approx|mean|avg|average"
    r"|median|values?|readings?|measurements?|to|of|between|the|in|\d+)"
)
#: The usual names, whole, in the form of `Heading.key`.
ROLES = {
    role: re.compile(pattern).fullmatch
    for role, pattern in {
        "time": f"t|ts|utc|epoch|elapsed|seconds|secs?|millis|(recorded|created|logged)_at|(time_)?{_SINCE}"
        f"|({_CLOCK}_)*(time|time_?stamp|date_?time)(_{_CLOCK})?",
        "user": f"uid|user|ue|sender|imsi|{_SENDER}_?{_ID}",
        "lat": f"({_WHOSE})?{_LAT}",
        "lon": f"({_WHOSE})?{_LON}",
        "bs_lat": _STATION + _LAT,
        "bs_lon": _STATION + _LON,
        "x": f"east|({_WHOSE})?x|x_pos(ition)?",
        "y": f"north|({_WHOSE})?y|y_pos(ition)?",
        "z": f"({_WHOSE})?z|z_pos(ition)?",
        "gap": f"({_SIDE}_)*(gaps?|dist|distances?|spacing|range|(space|distance)_headway)(_{_SIDE})*",
    }.items()
}
_OTHERS = re.compile(r"sequence|beam|element|speed|(angle|phase|gain|amplitude|power|i|q)(_\d+)?")

_SUMS = "((grand|sub)[ -]?)?totals?|sum|mean|average|avg|summe|gesamt|mittelwert|moyenne|totale|suma"
is_sum = re.compile(rf"({_SUMS})\W*", re.IGNORECASE).fullmatch
is_summary = re.compile(
    rf"({_SUMS}|min(imum)?|max(imum)?|median|count|std|st\.? ?dev|sd)(\W\D*)?", re.IGNORECASE
).fullmatch

_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_COORDINATE = re.compile(rf"(?<=\w) ?\(({_LAT}|{_LON})\.?\)", re.IGNORECASE)  # GoPro's GPS (Lat.)
_REMARK = re.compile(  # words in brackets that are no unit
    rf"(?!in$){_SIDE}|left|right|east|north|utc|gmt|local|unix|epoch|since|start|wgs-?(84)?|decimal|dd|-+|n/a"
    "|enu|world|map|global|reference|ref"
)
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=\D)(?=\d)|(?<=\d)(?=\D)")
_ONE_WORD = re.compile(r"dB(m|W|FS|i)?|(?<![a-z])mW|(?i:mm[ _-]?wave)")
_GLUED = re.compile(r"(?i)^(gap|dist|distance|range|time)(ft|feet|cm|mm|km|yd|meters|metres|ms|sec)$")
_RATE = re.compile(r"_(k?m|ft)_(?:per_)?(s|h)(_2)?$")
_WITH_UNIT = re.compile(r"[-+−]?(?:\d+[.,])?\d+ ?([^\W\d]+|°)")
_LAST_ONLY = {"m", "s", "w", "in", "mi", "us", "ns", "ms", "rad", "second"}
_OF_TIME_ONLY = {"min", "h", "hr", "day"}  # gap_min is the least gap


class Heading(NamedTuple):
    key: str  # the name without its unit, as lower-case words joined by underscores
    unit: str = ""
    marked: bool = False  # whether the unit is set apart. A bare ending, as of pos_s, may be no unit


@lru_cache(maxsize=1 << 14)
def heading(name: str) -> Heading:
    text = normalize("NFKC", re.sub("[º˚]", "°", name[:200]))
    text = _COORDINATE.sub(r" \1 ", text)
    bracketed = [unit for inner in _BRACKETS.findall(text) if (unit := unit_in(inner))]
    text = _BRACKETS.sub(lambda match: f" {match[1]} " if match[1].isdecimal() else " ", text)
    text = _CAMEL.sub(" ", _ONE_WORD.sub(lambda match: f" {re.sub('[ _-]', '', match[0].lower())} ", text))
    text = _GLUED.sub(r"\1 \2", text)
    key, bare = _without_unit("_".join(re.findall(r"[^\W_]+|°|(?<=.)%$", text.casefold())))
    if known := [unit for unit in bracketed if unit in WORDS.values()]:
        return Heading(key, known[0], True)
    return Heading(key, bracketed[-1], True) if bracketed and not bare else Heading(key, bare)


def unit_in(cell: str) -> str:
    """What brackets, or a cell in a row of units, give as the unit. Empty for a dash or a remark."""
    text = normalize("NFKC", re.sub("[º˚]", "°", cell)).strip("()[]{} ")
    text = re.sub(r"(?i)^(°|deg\w*)[ _]?[NE]$", r"\1", re.sub(r"\s*/\s*", "/", text))
    words = re.findall(r"[^\s,_]+", text)
    if len(words) > 1 and words[0].casefold() == "in":
        del words[0]
    named = [word for word in words if not _REMARK.fullmatch(word.casefold())]
    if not named:
        return ""
    unit = " ".join(word for word in words if word in named or word.isdecimal())
    return spelt(unit if spelt(unit) in WORDS.values() else " ".join(words))


def unit_after(cell: str) -> str:
    """As written in a cell such as "12.5 ft". Empty if there is none."""
    match = _WITH_UNIT.fullmatch(cell)
    return match[1] if match and match[1].casefold() in WORDS else ""


def is_unit(cell: str) -> bool:
    return bool(_BRACKETS.fullmatch(cell)) or unit_in(cell) in WORDS.values()


def is_known(name: str) -> bool:
    """Whether any reader looks for such a column."""
    key = heading(name).key
    return bool(_OTHERS.fullmatch(key)) or any(names(key) for names in ROLES.values())


def _without_unit(key: str) -> tuple[str, str]:
    if rate := _RATE.search(key):
        return key[: rate.start()], f"{rate[1]}/{rate[2]}{'^2' if rate[3] else ''}"
    words = key.split("_")
    for place, word in reversed(list(enumerate(words))):
        rest = words[:place] + words[place + 1 :]
        if word not in WORDS or len(key) == 1 or key == "delta_s":  # a distance along the road
            continue
        if word in _LAST_ONLY and not all(map(str.isdecimal, words[place + 1 :])):
            continue
        if word in _OF_TIME_ONLY and not ROLES["time"]("_".join(rest)):
            continue
        if place and words[place - 1] == "in":
            del rest[place - 1]
        return "_".join(rest) or key, WORDS[word]
    return key, ""
