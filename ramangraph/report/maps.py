"""Maps as small images at their true coordinates. What was not measured is transparent."""

import base64
import io
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageColor
from plotly.colors import sample_colorscale
from scipy.spatial import KDTree

from ramangraph.report.marks import COLOURS
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.core import plain_columns

MOST_DRAWN = 100
_LONGEST_SIDE = 256
_SUBSTRATE = (215, 218, 222)
_CLASSES = np.array([ImageColor.getrgb(colour) for colour in COLOURS])
_VIRIDIS = 255 * np.array(sample_colorscale("viridis", 32, colortype="tuple"))


def raster(x: Floats, y: Floats) -> tuple[Ints, float]:
    """For each cell of an image, its spectrum or -1; and the image's true width over its height. y runs down."""
    places = np.column_stack([x - x.min(), y - y.min()])
    steps = _grid_steps(places)
    if steps is not None:
        cells = np.rint(places / steps).astype(int)
        shown = np.full(cells.max(axis=0)[::-1] + 1, -1)
        shown[cells[:, 1], cells[:, 0]] = np.arange(len(x))
        return shown, float(shown.shape[1] * steps[0] / (shown.shape[0] * steps[1]))
    # Scattered points each colour what is nearest, as far as the usual distance between them.
    distinct = np.unique(places, axis=0)
    reach = 0.75 * float(np.median(KDTree(distinct).query(distinct, [min(5, len(distinct))])[0]))
    step = max(reach / 3, (places.max() + 2 * reach) / _LONGEST_SIDE)
    across, down = (np.arange(step / 2 - reach, end + reach, step) for end in places.max(axis=0))
    nearest = KDTree(places).query(np.dstack(np.meshgrid(across, down)), distance_upper_bound=max(reach, step))[1]
    return np.where(nearest < len(x), nearest, -1), len(across) / len(down)


def _grid_steps(places: Floats) -> Floats | None:
    gaps = [np.diff(np.unique(column)) for column in places.T]
    steps = np.array([np.median(gap) if len(gap) else np.nan for gap in gaps])
    steps = np.nan_to_num(steps, nan=np.nanmax([*steps, 1e-9]))
    cells = places / steps
    is_grid = np.abs(cells - np.rint(cells)).max() < 0.25 and np.prod(cells.max(axis=0) + 1) <= 20 * len(places)
    return steps if is_grid else None


def drawn(pixels: pd.DataFrame, classes: list[str]) -> list[dict[str, Any]]:
    """The first maps, each with its `layers` as PNG addresses. All share one scale of band intensity."""
    chance = 1 / len(classes)
    sureness = ((pixels["probability"] - chance) / (1 - chance)).clip(0, 1).fillna(1).to_numpy()[:, None]
    layers = {
        "Annotation": _coloured(pixels["label"].where(pixels["label"] >= 0), _CLASSES),
        "Cluster": _coloured(pixels["cluster"], _CLASSES),
        "Band": _coloured(_levels(pixels["band"]), _VIRIDIS),
        "Prediction": 255 - (255 - _coloured(pixels["predicted"], _CLASSES)) * (0.1 + 0.9 * sureness).round(1),
    }
    in_tissue = pixels["label"][pixels["band"].notna()]
    if in_tissue.groupby(pixels["map"]).nunique().max() < 2:
        del layers["Annotation"]
    if pixels["cluster"].isna().all():
        del layers["Cluster"]
    maps, numbers = (
        [],
        pixels[["x", "y", "label", "cluster", "band", "predicted", "probability"]].astype(float).round(4),
    )
    for name in ("label", "predicted"):
        numbers[name] = numbers[name].map(dict(enumerate(classes)))
    for number, rows in list(pixels.groupby("map").indices.items())[:MOST_DRAWN]:
        x, y = pixels[["x", "y"]].iloc[rows].to_numpy(float).T
        shown, aspect = raster(x, y)
        maps.append(
            {
                "number": number,
                "classes": [classes[code] for code in np.unique(pixels["label"].iloc[rows]) if code >= 0],
                "extent": (x.min(), x.max(), y.min(), y.max()),
                "aspect": aspect,
                "table": plain_columns(numbers.iloc[rows]),
                "layers": {name: _png(colours[rows], shown) for name, colours in layers.items()},
            }
        )
    return maps


def amount_maps(pixels: list[tuple[pd.DataFrame, pd.DataFrame]], names: list[str]) -> dict[str, Any]:
    """From each map's places and amounts. A component has one scale, from 0 to its top; unreliable pixels are grey."""
    sound = [amounts[names].where(amounts["reliable"]) for _, amounts in pixels[:MOST_DRAWN]]
    tops = pd.concat(sound).quantile(0.99).fillna(0).clip(lower=0)
    maps = []
    for (places, amounts), values in zip(pixels, sound, strict=False):
        shown, aspect = raster(*places.to_numpy(float).T)
        levels = ((values / (tops + 1e-300)).clip(0, 1) * (len(_VIRIDIS) - 1)).round()
        layers = {name: _png(_coloured(levels[name], _VIRIDIS), shown) for name in names}
        table = plain_columns(pd.concat([places, amounts[[*names, "reliable"]].set_axis(places.index)], axis=1))
        maps.append({"aspect": aspect, "table": table, "reliable": amounts["reliable"].mean(), "layers": layers})
    return {"tops": tops.to_dict(), "maps": maps}


def patient_map(pixels: pd.DataFrame) -> dict[str, Any]:
    shown, aspect = raster(*pixels[["x", "y"]].to_numpy(float).T)
    quality = (~pixels["kept"]).astype(int).where(pixels["reason"] != "substrate")
    layers = {"Band": _coloured(_levels(pixels["band"]), _VIRIDIS), "Quality": _coloured(quality, _CLASSES)}
    return {"aspect": aspect, "layers": {name: _png(colours, shown) for name, colours in layers.items()}}


def _levels(values: pd.Series) -> pd.Series:
    low, high = values.quantile([0.02, 0.98])
    return (((values - low) / (high - low + 1e-12)).clip(0, 1) * (len(_VIRIDIS) - 1)).round()


def _coloured(codes: pd.Series, palette: Any) -> Floats:
    return np.asarray(
        np.where(codes.isna().to_numpy()[:, None], _SUBSTRATE, palette[codes.fillna(0).astype(int) % len(palette)])
    )


def _png(colours: Floats, shown: Ints) -> str:
    opaque = np.pad(colours, ((0, 0), (0, 1)), constant_values=255)
    image, file = Image.fromarray(np.vstack([opaque, np.zeros(4)]).astype(np.uint8)[shown]), io.BytesIO()
    image.save(file, "png")
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
