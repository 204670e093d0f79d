"""One file of a scene, with what is known of it from outside."""

from dataclasses import dataclass, field

from segment.inputs.quality import Quality

NO_BAND_OF_PRODUCT = "no band of the product; `stack=True` adds it"


@dataclass(frozen=True, slots=True)
class Asset:
    """A raster and its facts. A fact that is given here replaces what the file says; None leaves it to the file."""

    href: str = field(repr=False)  # a path or a URL, which may hold a token
    name: str | None = None  # of its band; several bands each add their own name or number
    role: str | None = None  # of its only band, such as red or nir
    wavelength: float | None = None  # of its only band, in nanometres
    scale: float | None = None
    offset: float | None = None
    nodata: float | None = None
    fill: tuple[float, ...] = ()  # nodata that its product uses, beside any that the file declares
    quality: Quality | None = None  # This makes it a QA layer, which masks the others and is no band.
    missing: bool = False  # A product lists it, but it is not there. That is an error only if it is needed.
    left_out_as: str | None = None  # why its bands are used only when they are asked for
    part: str = ""  # Of several products in one scene, the one whose band or QA layer it is.
    place: int = 0  # among the files in the order that the user gave them
    bands: tuple["Asset", ...] = ()  # the facts of each of its bands, if it has several
    offset_in_doubt: bool = False  # Its offset may have been taken off its numbers already.
