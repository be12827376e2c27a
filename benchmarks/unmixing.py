"""Unmixing beside loops of `lstsq` and `nnls`, and the look-up table beside whole spectra, on simulated mixtures.

Our time includes estimating the noise, simulating the table and judging every spectrum. The loops only fit.

    python benchmarks/unmixing.py [SPECTRA]
"""

import sys

import numpy as np
from scipy.optimize import nnls
from timing import best_of

from ramangraph import Spectra
from ramangraph.spectra.simulation import simulate_mixtures, simulate_references
from ramangraph.spectra.unmixing.fitting import polynomials
from ramangraph.spectra.unmixing.references import References, Unmixing
from ramangraph.spectra.unmixing.table import least_sri
from ramangraph.spectra.unmixing.unmixer import Unmixer


def mixtures(count, components, points):
    tags = simulate_references(components, np.linspace(600, 1800, points), seed=points)
    rng = np.random.default_rng(count)
    amounts = rng.uniform(4, 20, (count, components)) * (rng.random((count, components)) > 0.2)

    parts = np.array_split(amounts, count // 10_000 + 1)
    values = np.concatenate([simulate_mixtures(tags, part, seed=n).intensities for n, part in enumerate(parts)])
    known = References(list(tags.meta["name"]), tags.axis, tags.intensities, tags.intensities[:0])
    return known, Spectra(values, tags.axis)


def ours(known, spectra, non_negative):
    unmixer = Unmixer(known, spectra, Unmixing(non_negative=non_negative), None)
    return unmixer.amounts(spectra.intensities)[known.names].to_numpy()


def lstsq_loop(known, spectra):
    design = np.vstack([known.spectra, polynomials(known.axis, 3)]).T
    return np.array([np.linalg.lstsq(design, row.astype(float))[0] for row in spectra.intensities])


def nnls_loop(known, spectra):
    """The polynomial is projected out beforehand, which leaves `nnls` the smallest problem."""
    smooth = np.linalg.qr(polynomials(known.axis, 3).T)[0]
    design = np.ascontiguousarray((known.spectra - known.spectra @ smooth @ smooth.T).T)
    return np.array([nnls(design, row - smooth @ (row @ smooth))[0] for row in spectra.intensities])


def whole_spectra_table(known, ratios, draws=50_000):
    """One noise level a ratio is enough, because the error is proportional to it."""
    design, rng, found = np.vstack([known.spectra, polynomials(known.axis, 3)]), np.random.default_rng(0), []
    inverse = np.linalg.pinv(design)
    for ratio in ratios:
        signal = ratio @ known.spectra
        spectra = signal + rng.standard_normal((draws, len(signal)))
        weights = spectra @ inverse
        errors = np.sqrt(np.mean((weights[:, : len(ratio)] / ratio - 1) ** 2, axis=1))
        residual = np.mean(((spectra - weights @ design) ** 2).sum(axis=1)) * (0.1 / np.quantile(errors, 0.8)) ** 2
        found.append(np.sqrt(signal @ signal / (signal @ signal + residual)))
    return np.array(found)


def comparisons(count):
    """Rows of the work, the peer, both times, and the largest difference in the answers."""
    ours(*mixtures(100, 2, 200), True)  # loads the compiled loops
    for components, points in ((3, 1024), (5, 700)):
        known, spectra = mixtures(count, components, points)
        for peer in (lstsq_loop, nnls_loop):
            theirs, expected = best_of(1, peer, known, spectra)
            own, found = best_of(2, ours, known, spectra, peer is nnls_loop)
            work = f"Unmixing {count:,} spectra of {points} points, {components} references"
            yield work, peer.__name__, theirs, own, np.abs(found - expected[:, :components]).max()
    ratios = np.random.default_rng(0).uniform(1, 5, (8, 5))
    theirs, expected = best_of(1, whole_spectra_table, known, ratios)

    def table():
        unmixer = Unmixer(known, spectra, Unmixing(), None)
        return least_sri(unmixer.design, unmixer.noise, ratios, 0.1, 0.8)

    own, found = best_of(2, table)
    yield "Look-up table of 8 ratios", "50,000 whole spectra each", theirs, own, np.abs(found - expected).max()


if __name__ == "__main__":
    for work, peer, theirs, own, gap in comparisons(int(sys.argv[1]) if sys.argv[1:] else 300_000):
        print(f"{work}: {own:.2f} s; {peer} {theirs:.2f} s; {theirs / own:.1f}x; answers within {gap:.1e}", flush=True)
