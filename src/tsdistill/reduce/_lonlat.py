"""Longitude and latitude: checking them, and following great circles between them."""

from __future__ import annotations

from typing import Any

import numpy as np

from tsdistill._input.arrays import Array, is_within

_FILL_VALUE = 1e9  # a longitude or a height beyond this is one
_OPPOSITE = np.pi - 1.5e-10  # the angle to a point within a millimetre of the antipode


def along_great_circles(points: Array, places: Array) -> tuple[Array, Array]:
    """The longitudes and latitudes at fractional row numbers of `points`. NaN gives NaN."""
    longitudes, latitudes = (np.append(column.astype(float), np.nan) for column in points.T[:2])
    # Each arc is spanned by its start and a unit vector at right angles to that, in a frame that
    # is turned so that the start lies on the prime meridian.
    turn = np.radians(np.diff(longitudes, append=np.nan))
    sin, cos = np.sin(np.radians(latitudes)), np.cos(np.radians(latitudes))
    end_sin, end_cos = np.roll(sin, -1), np.roll(cos, -1)
    east, north = end_cos * np.sin(turn), cos * end_sin - sin * end_cos * np.cos(turn)
    angle = np.arctan2(np.hypot(east, north), sin * end_sin + cos * end_cos * np.cos(turn))
    angle[angle > _OPPOSITE] = 0  # no one arc joins opposites, so rdp_polyline uses the start
    bearing = np.arctan2(east, north)

    rows = np.where(np.isnan(places), len(points), places).astype(np.intp)
    gone = (places - rows) * angle[rows]
    up, ahead, is_point = np.cos(gone), np.sin(gone), places == rows
    east, north = ahead * np.sin(bearing)[rows], ahead * np.cos(bearing)[rows]
    outward, height = up * cos[rows] - north * sin[rows], up * sin[rows] + north * cos[rows]
    latitude = np.degrees(np.arctan2(height, np.sqrt(outward**2 + east**2)))
    longitude = longitudes[rows] + np.where(is_point, 0, np.degrees(np.arctan2(east, outward)))
    middle = 180 if (longitudes > 180).any() else 0
    longitude = longitude - 360 * np.round((longitude - middle) / 360)
    return longitude, np.where(is_point, latitudes[rows], latitude)


def check_lonlat(points: Array, names: list[Any] | None, name: str) -> None:
    """Check that the columns are longitude, latitude and perhaps height."""
    order = "pass longitude, latitude and optionally height, in that order"
    if points.shape[1] not in (2, 3):
        raise ValueError(f"{name} has {points.shape[1]} columns, but lonlat is set: {order}")
    if names is not None and _names_latitude(str(names[0])):
        raise ValueError(f"{name} has the columns {names}, but lonlat is set: {order}")
    limits = (
        ("longitude", _FILL_VALUE, "mark a missing value with NaN"),
        ("latitude", 90, f"{order}, and mark a missing value with NaN"),
        ("height", _FILL_VALUE, "mark a missing value with NaN"),
    )
    for column, (role, limit, remedy) in zip(points.T, limits, strict=False):
        if not is_within(column, limit, allow_nan=True):
            index = np.argmax(np.abs(column.astype(float)) > limit)
            raise ValueError(f"{name} has the {role} {column[index]} at index {index}: {remedy}")


def _names_latitude(name: str) -> bool:
    """As "lat", "Lat_deg" and "gps.latitude" do."""
    words = "".join(letter if letter.isalpha() else " " for letter in name.lower()).split()
    return "lat" in words or "latitude" in name.lower()
