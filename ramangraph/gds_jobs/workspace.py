"""What a job works with: the catalog, the settings, and calibrated spectra a batch at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, partial
from zlib import crc32

import numpy as np
import pandas as pd

from ramangraph.cypher import runs
from ramangraph.cypher.catalog import Catalog, read_intensities
from ramangraph.cypher.database import Database
from ramangraph.cypher.references import references_of
from ramangraph.cypher.results import Results
from ramangraph.gds_jobs.settings import JobSettings
from ramangraph.ml.folds import sample_evenly
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.axes import common_axis
from ramangraph.spectra.calibration import Calibration, calibration_for
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.prepared import Prepared, prepare
from ramangraph.spectra.unmixing.references import References
from ramangraph.spectra.workers import spread

# What is being done, how much of it is done, and how much there is.
Progress = Callable[[str, int, int], None]

BATCH = 4096
_ENOUGH_TO_FIT = 10_000


class Workspace:
    """Spectra are named by their position in the catalog."""

    def __init__(self, database: Database, catalog: Catalog, settings: JobSettings, progress: Progress) -> None:
        self.database, self.catalog, self.settings, self.progress = database, catalog, settings, progress
        self.rows = catalog.rows
        self.records = runs.latest(database)

    def results(self, job: str) -> Results:
        """The job's current results."""
        return Results(self.database, self.records[job].id or "")

    def keys(self, positions: Ints, level: str = "spectrum") -> list[int]:
        return list(self.rows[level].to_numpy()[positions].tolist())

    @property
    def kept(self) -> Ints:
        return np.flatnonzero(self.rows["kept"])

    def sample(self, most: int = _ENOUGH_TO_FIT) -> Ints:
        """Kept spectra from every surface, enough to fit a study-wide model to."""
        chosen = self.kept[sample_evenly(pd.factorize(self.rows["surface"])[0][self.kept], most)]
        return chosen[:: -(-len(chosen) // (2 * most))]

    def whole_surfaces(self, keys: Collection[int]) -> list[Ints]:
        """The positions of some surfaces, in batches that split none."""
        surface = self.rows["surface"][self.rows["surface"].isin(list(keys))]
        order = pd.factorize(surface)[0]
        batch = ((np.bincount(order).cumsum() - 1) // BATCH)[order]
        return [surface.index[batch == number].to_numpy() for number in np.unique(batch)]

    @cached_property
    def _setups(self) -> tuple[Ints, list[tuple[int, Calibration | None]]]:
        """Each spectrum's number in a list of the distinct pairs of native axis and calibration."""
        known = self.catalog.calibrations
        dates = self.catalog.meta["date"].fillna("") if known and "date" in self.catalog.meta else [""] * len(self.rows)
        setup, distinct = pd.MultiIndex.from_arrays([self.rows["axis"], self.rows["instrument"], dates]).factorize()
        return setup, [(axis, calibration_for(known, instrument, date or None)) for axis, instrument, date in distinct]

    @property
    def setups(self) -> Ints:
        """Per spectrum, the number of its calibrated axis."""
        return np.asarray(pd.factorize(np.array([axis.tobytes() for axis in self._axes], object))[0][self._setups[0]])

    def corrections(self) -> Ints:
        """Per spectrum, a number that changes when its calibration does, and is 0 without one."""
        setup, pairs = self._setups
        curves = [crc32(repr((c.coefficients, c.measured)).encode()) if c else 0 for _, c in pairs]
        return np.asarray(np.array(curves, np.uint64)[setup])

    @cached_property
    def _axes(self) -> list[Floats]:
        axes = self.catalog.axes
        return [calibration.correct(axes[key]) if calibration else axes[key] for key, calibration in self._setups[1]]

    def common_axis(self, positions: Ints | None = None) -> Floats:
        positions = np.arange(len(self.rows)) if positions is None else positions
        setups, first = np.unique(self._setups[0][positions], return_index=True)
        files = self.rows["file"].to_numpy()[positions[first]]
        named = [(file, self._axes[setup]) for file, setup in zip(files, setups, strict=True)]
        return common_axis(named, *self.settings.cleaning.crop)

    def raw(self, positions: Ints) -> Iterator[tuple[Ints, Spectra]]:
        """Runs of the positions, in order, each with its raw spectra on their calibrated axis."""
        setup = self._setups[0]
        held: list[tuple[Ints, Floats]] = []

        def joined() -> tuple[Ints, Spectra]:
            places, values = (np.concatenate(parts) for parts in zip(*held, strict=True))
            held.clear()
            return places, Spectra(values, self._axes[setup[places[0]]], kind=self.catalog.kind)

        count = 0
        for places, values in read_intensities(self.database, self.catalog, positions):
            cuts = np.flatnonzero(np.diff(setup[places])) + 1
            for part in zip(np.split(places, cuts), np.split(values, cuts), strict=True):
                if held and (count >= BATCH or setup[part[0][0]] != setup[held[0][0][0]]):
                    count = 0
                    yield joined()
                held.append(part)
                count += len(part[0])
        if held:
            yield joined()

    @property
    def references(self) -> References | None:
        return references_of(self.catalog.references)[0] if self.catalog.references else None

    def prepare(self, raw: Iterable[Spectra], axis: Floats) -> Prepared:
        return Prepared.joined(list(spread(self._preparing(axis), ([spectra] for spectra in raw))))

    def prepared(self, positions: Ints, axis: Floats) -> Prepared:
        return self.prepare((spectra for _, spectra in self.raw(positions)), axis)

    def batches(self, task: str, positions: Ints, axis: Floats) -> Iterator[Prepared]:
        """The cleaned spectra, in order, a few thousand at a time."""
        starts = range(0, len(positions), BATCH)
        raw = ([spectra for _, spectra in self.raw(positions[start : start + BATCH])] for start in starts)
        for start, rows in zip(starts, spread(self._preparing(axis), raw), strict=True):
            yield rows
            self.progress(task, start + len(rows), len(positions))

    def transformed(
        self, task: str, positions: Ints, transform: Callable[[Prepared], Floats], axis: Floats | None = None
    ) -> Floats:
        axis = self.common_axis() if axis is None else axis
        return np.concatenate([transform(rows) for rows in self.batches(task, positions, axis)])

    def _preparing(self, axis: Floats) -> Callable[[list[Spectra]], Prepared]:
        settings = self.settings
        return partial(
            prepare,
            axis=axis,
            cleaning=settings.cleaning,
            peaks=settings.peaks,
            references=self.references,
            unmixing=settings.unmixing,
        )
