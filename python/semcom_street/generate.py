"""A whole dataset: its episodes are shared out among workers, and stored as they arrive."""

import threading
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from tqdm import tqdm

from semcom.datasets import DatasetWriter, Description, pack
from semcom.datasets.stations import ITSELF, write_stations
from semcom.errors import require
from semcom.parallel import Pool
from semcom_street import llvm
from semcom_street.description import describe
from semcom_street.settings import Settings

if TYPE_CHECKING:
    from semcom_street.episode import Simulator

#: A Dask worker may run jobs in several threads, and a process has one Mitsuba.
_lock = threading.Lock()


def generate(
    folder: str | Path,
    settings: Settings | None = None,
    seed: int = 0,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    command: str = "",
) -> None:
    """Writes the episodes that `folder` lacks. The result depends on the settings and the seed alone.

    Args:
        folder: The dataset's. One that an interrupted call left is completed.
        settings: The street, by default `Settings()`.
        seed: With an episode's number, it decides all that is random in that episode.
        workers: How many local processes, by default one for each core.
        scheduler: The address of a Dask scheduler, to use its workers instead.
        overwrite: Whether to replace another dataset in `folder`.
        command: Kept in `dataset.json`, to say how the dataset was made.

    >>> generate("clip", read_settings("captures/street.toml"), seed=1001)  # doctest: +SKIP
    """
    settings = settings or Settings()
    descriptions = {side: describe(settings, seed, command, side) for side in settings.stations}
    if not scheduler:
        check_installed()
    with Pool(scheduler, workers, shared=(settings, descriptions)) as pool:
        writers = _writers(Path(folder).expanduser(), descriptions, overwrite)
        missing = sorted({index for writer in writers.values() for index in writer.missing()})
        count = settings.episodes.count
        with tqdm(total=count, initial=count - len(missing), unit="episode", mininterval=1) as progress:
            for job, files in pool.map(simulate, missing):
                for side, data in files.items():
                    writers[side].put(missing[job], data)
                progress.update()


def _writers(folder: Path, descriptions: dict[str, Description], overwrite: bool) -> dict[str, DatasetWriter]:
    """The near array's dataset is the folder itself, and holds the far one's."""
    members = {side: ITSELF if side == "near" else side for side in descriptions}
    writers = {side: DatasetWriter(folder / members[side], descriptions[side], overwrite) for side in members}
    if len(members) > 1:
        write_stations(folder, members)
    return writers


def check_installed() -> None:
    require(
        all(find_spec(name) for name in ("sumo", "sionna", "mitsuba")),
        "simulating a street needs SUMO and Sionna RT: pip install 'gr-semcom[street]'",
    )
    llvm.find()


def simulate(index: int, settings: Settings, descriptions: dict[str, Description]) -> dict[str, bytes]:
    """A worker's job: one episode's file, for each array."""
    with _lock:
        check_installed()
        episodes = _simulator(settings).episodes(descriptions, index)
        return {side: pack(episode) for side, episode in episodes.items()}


@lru_cache(maxsize=1)
def _simulator(settings: Settings) -> "Simulator":
    from semcom_street.episode import Simulator

    return Simulator(settings)
