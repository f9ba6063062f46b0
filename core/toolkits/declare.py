"""Declaring a tool. Its signature is its schema, and the marks on its parameters are its preflight checks."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, TypeVar, get_type_hints

import geopandas as gpd
import numpy as np
from pydantic import BaseModel, ConfigDict, Field, create_model
from rasterio import Affine

from core.query.language import Features

F = TypeVar("F", bound=Callable[..., Any])


@dataclass(frozen=True)
class Bands:
    """A raster in memory: float (bands, H, W), NaN where there is no data."""

    bands: np.ndarray
    transform: Affine
    crs: str


@dataclass(frozen=True)
class Input:
    """Marks a parameter that is given as a layer's name. `shapes` are the geometry types that suit; none for any."""

    shapes: tuple[str, ...] = ()


@dataclass(frozen=True)
class FieldOf:
    parameter: str
    numeric: bool = False


Vector = Annotated[gpd.GeoDataFrame, Input()]
Polygons = Annotated[gpd.GeoDataFrame, Input(("Polygon",))]
Lines = Annotated[gpd.GeoDataFrame, Input(("LineString",))]
Raster = Annotated[Bands, Input(("Raster",))]
Metres = Annotated[float, Field(gt=0, le=1e6)]


@dataclass(frozen=True)
class Tool:
    function: Callable[..., Any]
    toolkit: str
    title: str

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def hints(self) -> dict[str, Any]:
        hints = get_type_hints(self.function, include_extras=True)
        return {name: hint for name, hint in hints.items() if name not in ("return", "workspace")}

    def marked(self, mark: type[Any]) -> dict[str, Any]:
        """The parameters that carry such a mark, with it."""
        return {
            name: m
            for name, hint in self.hints.items()
            for m in getattr(hint, "__metadata__", ())
            if isinstance(m, mark)
        }

    @cached_property
    def arguments(self) -> type[BaseModel]:
        """What a caller gives: a name or a selection in place of each input."""
        parameters, inputs = inspect.signature(self.function).parameters, self.marked(Input)
        declared: dict[str, Any] = {
            name: (
                (str if inputs[name].shapes == ("Raster",) else str | Features) if name in inputs else hint,
                ... if parameters[name].default is inspect.Parameter.empty else parameters[name].default,
            )
            for name, hint in self.hints.items()
        }
        return create_model(
            self.name,
            __config__=ConfigDict(extra="forbid", allow_inf_nan=False),
            __doc__=self.function.__doc__,
            **declared,
        )


TOOLS: dict[str, Tool] = {}


def tool(toolkit: str, title: str) -> Callable[[F], F]:
    """The function returns a GeoDataFrame or a Bands, which becomes a layer, or a dict of facts.

    Notes in a frame's `attrs["notes"]` are kept with its layer.
    """

    def declare(function: F) -> F:
        TOOLS[function.__name__] = Tool(function, toolkit, title)
        return function

    return declare
