"""Write and read what jobs derive. Study-wide results carry the id of their run."""

from collections.abc import Iterable, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.cypher.database import Database, Row, statement
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.core import plain_columns, plain_records
from ramangraph.spectra.peaks import BAND_GRID, PEAK, Bands, Peaks
from ramangraph.spectra.unmixing.references import VERDICT

_MEMBERSHIP = {"Cluster": "IN_CLUSTER", "Community": "IN_COMMUNITY", "TissueCluster": "IN_TISSUE_CLUSTER"}
_AMOUNTS = {"amount": "", "se": "_se", "ratio": "_ratio"}
_ROWS_AT_ONCE = 4000


def replace_peaks(database: Database, run: str, keys: list[int], peaks: Peaks) -> None:
    """`peaks["row"]` counts into `keys`, ascending."""
    values = np.column_stack([peaks["position"], peaks["height"], peaks["width"]]).astype(float).round(3).tolist()
    ends = np.searchsorted(peaks["row"], np.arange(len(keys) + 1))
    spectra = [[key, values[start:end]] for key, start, end in zip(keys, ends, ends[1:], strict=False)]
    database.run(statement("results.replace_peaks"), spectra=spectra, run=run)


def read_peaks(database: Database, keys: Sequence[int]) -> Peaks:
    """The stored peaks of some spectra, with `row` counting into `keys`."""
    found = database.run(statement("results.peaks"))
    rows = pd.Index(keys).get_indexer([row["key"] for row in found])
    peaks = np.empty(sum(len(row["position"]) for row in found), PEAK)
    peaks["row"] = np.repeat(rows, [len(row["position"]) for row in found])
    for name in ("position", "height", "width"):
        peaks[name] = np.fromiter(chain.from_iterable(row[name] for row in found), np.float32, len(peaks))
    peaks = peaks[peaks["row"] >= 0]
    return peaks[np.lexsort([peaks["position"], peaks["row"]])]


class Results:
    """The results of one run. Nodes of a `label` are named by their keys."""

    def __init__(self, database: Database, run: str) -> None:
        self._database = database
        self.run = run

    def create(self, label: str, nodes: list[Row]) -> None:
        """Each node has a `key` of text that is unique within the run."""
        self._database.run(statement("results.create", label), nodes=nodes, run=self.run)

    def nodes(self, label: str) -> list[Row]:
        return [row["properties"] for row in self._database.run(statement("results.of_run", label), run=self.run)]

    def link_peaks(self, keys: list[int], bands: Bands) -> None:
        """Link these spectra's peaks to the run's Band nodes, whose `number` counts into `bands`."""
        cells = np.arange(bands.low[0], bands.high[-1], BAND_GRID) + BAND_GRID / 2
        grid = {"start": float(bands.low[0]), "step": BAND_GRID, "band_at": bands.of(cells).tolist()}
        self._write(statement("results.link_peaks"), keys, "keys", **grid)

    def link_molecules(self, assignments: list[Row]) -> None:
        """Each has the key of a `band`, the name of one of the run's molecules, and `low`, `high` and `source`."""
        self._write(statement("results.link_molecules"), assignments)

    def embed(self, label: str, name: str, keys: Sequence[Any], vectors: Floats, **scores: Floats) -> None:
        columns = {"vector": vectors.tolist(), **{score: values.tolist() for score, values in scores.items()}}
        rows = [[key, {c: values[i] for c, values in columns.items()}] for i, key in enumerate(keys)]
        self._write(statement("results.embed", label), rows, name=name)

    def embeddings(self, label: str) -> dict[Any, Row]:
        found = self._database.run(statement("results.embeddings", label), run=self.run)
        return {row["key"]: row["properties"] for row in found}

    def link_similar(self, label: str, keys: Sequence[Any], neighbours: Ints, scores: Floats) -> None:
        others = np.array(keys, object)[neighbours].tolist()
        self._write(statement("results.link_similar", label), list(zip(keys, others, scores.tolist(), strict=True)))

    def neighbours(self, label: str, keys: Sequence[Any]) -> Ints:
        """For each key, the positions in `keys` of its stored neighbours, nearest first."""
        found = self._database.run(statement("results.similar", label), run=self.run)
        others = {row["key"]: row["others"] for row in found}
        flat = [other for key in keys for other in others[key]]
        return np.asarray(pd.Index(keys).get_indexer(flat).reshape(len(keys), -1))

    def link_members(self, label: str, keys: Sequence[Any], whole: str, whole_keys: Sequence[str]) -> None:
        query = statement("results.link_members", label, whole=whole, link=_MEMBERSHIP[whole])
        self._write(query, list(zip(keys, whole_keys, strict=True)))

    def link_parts(self, children: Sequence[str], parents: Sequence[str]) -> None:
        rows = [[f"{self.run}/{child}", parent] for child, parent in zip(children, parents, strict=True)]
        self._write(statement("results.link_members", "Cluster", whole="Cluster", link="PART_OF"), rows)

    def members(self, label: str, whole: str) -> dict[Any, int]:
        """The number of the Cluster or Community that each node is in."""
        query = statement("results.members", label, link=_MEMBERSHIP[whole])
        return {row["key"]: row["number"] for row in self._database.run(query, run=self.run)}

    def link_predictions(self, model: str, label: str, rows: list[tuple[Any, Row]]) -> None:
        """Rows of a key, and either a `label` with its `probability` or a `value`."""
        self._write(statement("results.link_predictions", label), rows, model=model)

    def link_profiles(self, profiles: Iterable[tuple[str, Row]]) -> None:
        waiting = iter(profiles)
        while rows := list(islice(waiting, 250)):
            self._write(statement("results.link_profiles"), rows)

    def link_amounts(self, keys: list[int], names: list[str], amounts: pd.DataFrame) -> None:
        """`amounts` is an `Unmixer`'s table. Each link repeats its spectrum's verdict."""
        verdicts = plain_records(amounts.reindex(columns=VERDICT))
        tables = (plain_columns(amounts.reindex(columns=[name + end for name in names])) for end in _AMOUNTS.values())
        blocks = (map(list, zip(*table.values(), strict=True)) for table in tables)
        self._write(statement("results.link_amounts"), list(zip(keys, verdicts, *blocks, strict=True)))

    def amounts(self) -> pd.DataFrame:
        """What `link_amounts` was given, by key."""
        columns: dict[str, pd.Series] = {}
        for found in self._database.run(statement("results.amounts"), run=self.run):
            links = pd.DataFrame(found["links"], found["keys"], [*_AMOUNTS, *VERDICT])
            columns |= dict(links.rename(columns={name: found["name"] + end for name, end in _AMOUNTS.items()}).items())
        return pd.DataFrame(columns)

    def _write(self, query: str, rows: list[Any], parameter: str = "rows", **others: Any) -> None:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            self._database.run(query, run=self.run, **{parameter: rows[start : start + _ROWS_AT_ONCE]}, **others)
