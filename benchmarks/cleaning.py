"""`ramangraph.clean` beside RamanSPy's equivalent pipeline, on simulated spectra.

Both crop, despike, remove an AsLS baseline with the same lambda, smooth with the same window, and scale.

    python benchmarks/cleaning.py
"""

import numpy as np
import ramanspy
from ramanspy import preprocessing as steps
from timing import best_of

import ramangraph
from ramangraph.spectra.baselines import stiffness
from ramangraph.spectra.simulation import simulate_cohort


def main():
    print(f"{'spectra':>8}{'points':>8}{'RamanSPy':>10}{'ours':>10}{'ratio':>8}{'correlation':>13}")
    for n, points in ((10, 1000), (500, 900), (5000, 1738), (2000, 3500)):
        raw = simulate_cohort(n, 1, axis=np.linspace(400, 1800, points), seed=points)
        step = 1400 / (points - 1)
        pipeline = steps.Pipeline(
            [
                steps.misc.Cropper(region=(450, 1750)),
                steps.despike.WhitakerHayes(),
                steps.baseline.ASLS(lam=stiffness(200, step), p=0.01),
                steps.denoise.SavGol(window_length=2 * int(6 / step) + 1, polyorder=3),
                steps.normalise.MinMax(),
            ]
        )
        container = ramanspy.SpectralContainer(raw.intensities.astype(float), raw.axis)
        theirs, expected = best_of(2, pipeline.apply, container)
        ours, found = best_of(3, ramangraph.clean, raw, crop=(450, 1750))
        alike = np.median(
            [np.corrcoef(pair)[0, 1] for pair in zip(expected.spectral_data, found.intensities, strict=True)]
        )
        print(f"{n:>8}{points:>8}{theirs:>9.3f}s{ours:>9.3f}s{theirs / ours:>7.1f}x{alike:>13.4f}")


if __name__ == "__main__":
    main()
