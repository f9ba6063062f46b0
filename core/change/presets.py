"""How a probability raster becomes patches."""

from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from base.errors import Refused
from base.i18n import _, listed

PresetName = Literal["standard", "survey", "small", "roads", "otsu", "strict-edge"]


class Preset(BaseModel):
    threshold: float | None = Field(None, ge=0.15, le=0.95)
    """None takes the model's own."""
    otsu: bool = False
    edge_m: float = Field(0, ge=0, le=25)
    """This near to unseen ground or the scene's edge, the threshold is halfway to 1."""
    min_area_m2: float = Field(50, ge=0, le=1e7)
    smooth_m: float = Field(0, ge=0, le=10)
    """Blurs the probability. Unlike a closing, it does not join houses that stand a metre apart."""
    simplify_m: float = Field(0.5, ge=0, le=20)


PRESETS: dict[str, Preset] = {
    "standard": Preset(),
    "survey": Preset(min_area_m2=75),
    "small": Preset(min_area_m2=20),
    "roads": Preset(threshold=0.3, smooth_m=1),
    "otsu": Preset(otsu=True),
    "strict-edge": Preset(edge_m=15),
}


def preset(name: str = "standard", **overrides: Any) -> Preset:
    """A named preset, with whichever overrides are not None."""
    if name not in PRESETS:
        raise Refused(_("There is no preset {name}. Presets: {known}.", name=name, known=listed(PRESETS)))
    given = {key: value for key, value in overrides.items() if value is not None}
    try:
        return Preset.model_validate(PRESETS[name].model_dump() | given)
    except ValidationError as error:
        first = error.errors()[0]
        raise Refused(
            _("The setting {name} is not usable: {cause}", name=first["loc"][0], cause=first["msg"])
        ) from None
