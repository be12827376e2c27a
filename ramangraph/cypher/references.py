"""Write and read the references that a study is unmixed with."""

import numpy as np

from ramangraph.cypher.database import Database, Row, statement
from ramangraph.spectra.arrays import Floats
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.unmixing.references import References


def reference_nodes(references: References, blanks: Spectra | None) -> list[Row]:
    def node(name: str, role: str, axis: Floats, values: Floats) -> Row:
        return {
            "name": name,
            "role": role,
            "axis": axis.astype("<f8").tobytes(),
            "values": values.astype("<f8").tobytes(),
        }

    pairs = zip(references.names, references.spectra, strict=True)
    nodes = [node(name, "component", references.axis, values) for name, values in pairs]
    nodes += [node("background", "background", references.axis, values) for values in references.backgrounds]
    nodes += [node("blanks", "blanks", blanks.axis, blanks.intensities)] if blanks is not None else []
    return [node | {"number": number} for number, node in enumerate(nodes)]


def replace_references(database: Database, nodes: list[Row]) -> None:
    """The amounts of the old ones go with them."""
    database.run(statement("loading.replace_references"), nodes=nodes)


def references_of(nodes: list[Row]) -> tuple[References, Spectra | None]:
    """The references and blanks that `reference_nodes` made these nodes from."""

    def of(role: str) -> Spectra | None:
        if not (found := [node for node in nodes if node["role"] == role]):
            return None
        axis = np.frombuffer(found[0]["axis"], "<f8")
        return Spectra(np.frombuffer(b"".join(node["values"] for node in found), "<f8").reshape(-1, len(axis)), axis)

    components, backgrounds = of("component"), of("background")
    assert components is not None
    names = [node["name"] for node in nodes if node["role"] == "component"]
    behind = components.intensities[:0] if backgrounds is None else backgrounds.intensities
    return References(names, components.axis, components.intensities, behind), of("blanks")
