"""Every option, its default and its limit, checked once. This module imports nothing heavy: `--help` loads it."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from segment.base.methods import ALGORITHMS, INDICES
from segment.errors import UsageError

ALGORITHM_CHOICES = (*ALGORITHMS, "auto")
STEPS = ("root", "whiten", "smooth", "compress", "balance", "purity", "blocks")  # of the default method
OUTPUT_FOLDER = "outputs"
FITTING_OPTIONS = ("bands", "index", "algorithm", "sample", "seed", "paper", "without", "per_scene")
_PAPER_SAMPLE = 5000
_SAMPLE_VALUES = 2_400_000  # With each pixel's neighbours, a sample of many bands is large.

MAX_K = 255  # Labels are bytes, and 0 is nodata.
MAX_BANDS = 2048
MAX_PIXELS = 30_000_000_000
MAX_SIDE = 2_000_000
MAX_SAMPLE_VALUES = 20_000_000  # pixels times bands
MAX_SIEVE = 10_000
MAX_POLYGONS = 1_000_000
MAX_THREADS = 1024


@dataclass(frozen=True)
class Settings:
    """The options of a run, spelled like the command's flags. Build one with `Settings.parse`."""

    # What counts as data
    bands: tuple[str, ...] = ()
    nodata: float | str | None = None
    mask: str | None = None
    keep_clouds: bool = False
    resolution: float | None = None
    stack: bool | None = None
    # Fitting
    index: str = "sym"
    algorithm: str = "gak"
    k: tuple[int, int] = (2, 12)
    sample: int | str | None = None
    seed: int = 0
    paper: bool = False
    without: tuple[str, ...] = ()
    per_scene: bool = False
    # Finishing
    sieve: int = 0
    confidence: bool = False
    polygons: bool = False
    cog: bool = False
    co: tuple[tuple[str, str], ...] = ()
    labels_only: bool = False
    # Running
    output: str | None = None
    overwrite: bool = False
    threads: int | None = None
    scheduler: str | None = None

    @classmethod
    def parse(cls, **options: Any) -> "Settings":
        """Check options as people type them. None stands for the default."""
        given = {name: value for name, value in options.items() if value is not None}
        return cls(**{name: _PARSERS[name](value) if name in _PARSERS else value for name, value in given.items()})

    @property
    def cores(self) -> int:
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return self.threads or allowed or 1

    @property
    def algorithms(self) -> list[str]:
        return list(ALGORITHMS) if self.algorithm == "auto" else [self.algorithm]

    def sample_limits(self, bands: int) -> tuple[int | None, int]:
        """How many pixels to sample, with None for all; and the most that may be taken."""
        if self.sample is None:
            size = min(_PAPER_SAMPLE if self.paper else ALGORITHMS["gak"].sample, _SAMPLE_VALUES // bands)
            return size, size
        most = min(MAX_SAMPLE_VALUES // bands, *(ALGORITHMS[name].max_points for name in self.algorithms))
        return self.sample if isinstance(self.sample, int) else None, most

    def changed(self) -> dict[str, Any]:
        """The options that shape the outputs and differ from their defaults."""
        running = ("output", "overwrite", "threads", "scheduler")
        return {
            name: value
            for name, value in asdict(self).items()
            if name not in running and value != getattr(Settings, name)
        }

    def flags(self) -> list[str]:
        """`changed` as command-line words."""
        words = []
        for name, value in self.changed().items():
            flag = name.replace("_", "-")
            if isinstance(value, bool):
                words.append(f"--{flag}" if value else f"--no-{flag}")
            elif name == "k":
                words += ["-k", "-".join(map(str, dict.fromkeys(value)))]
            elif name == "co":
                words += [f"--co={key}={text}" for key, text in value]
            else:
                words.append(f"--{flag}={','.join(value) if isinstance(value, tuple) else value}")
        return words


def _choice(flag: str, value: Any, choices: Collection[str]) -> str:
    name = str(value).strip().lower()
    if name not in choices:
        raise UsageError(f"{flag} {value} is not known. Pick from {', '.join(choices)}.")
    return name


def _whole(flag: str, value: Any, low: int, high: int, otherwise: str = "") -> int:
    text = str(value).strip()
    if not (re.fullmatch(r"[0-9]{1,20}", text) and low <= int(text) <= high):
        raise UsageError(f"{flag} {value} is not allowed. Give a whole number from {low} to {high:,}{otherwise}.")
    return int(text)


def _k_range(value: Any) -> tuple[int, int]:
    if isinstance(value, range):
        value = (value.start, value.stop - 1)
    ends = list(value) if isinstance(value, tuple | list) else re.split(r"(?<=\d)\s*(?:-|\u2013|\.\.|:)", str(value))
    numbers = [_whole("-k", end, 2, MAX_K, ", or a range such as 2-16") for end in ends]
    if len(numbers) not in (1, 2) or numbers[0] > numbers[-1]:
        raise UsageError(f"-k {value} is not a range. Give the smaller number first, as in 2-16.")
    return numbers[0], numbers[-1]


def _words(value: Any) -> tuple[str, ...]:
    items = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(word.strip() for item in items for word in str(item).split(",") if word.strip())


def _sample(value: Any) -> int | str:
    return "all" if str(value).lower() == "all" else _whole("--sample", value, 2, MAX_SAMPLE_VALUES, ", or all")


def _nodata(value: Any) -> float | str:
    if str(value).lower() == "none":
        return "none"
    try:
        number = float(value)
    except ValueError:
        raise UsageError(f"--nodata {value} is not a number. Give the fill value, or none.") from None
    return number if abs(number) < float("inf") else "none"  # NaN and infinity are never data anyway.


def _resolution(value: Any) -> float:
    if not 0 < float(value) < float("inf"):
        raise UsageError(f"--resolution {value} is not a pixel size. Give a positive number in the units of the CRS.")
    return float(value)


def _creation_options(value: Any) -> tuple[tuple[str, str], ...]:
    items = [f"{name}={text}" for name, text in value.items()] if isinstance(value, Mapping) else value
    options = {}
    for item in [items] if isinstance(items, str) else items:
        name, _, text = (part.strip() for part in item.partition("="))
        if not name or not text:
            raise UsageError(f"--co {item} is not NAME=VALUE. Give, for example, --co COMPRESS=ZSTD.")
        options[name.upper()] = text
    lossy = re.search(r"JPEG|WEBP|JXL", options.get("COMPRESS", "") + options.get("OVERVIEW_COMPRESS", ""), re.I)
    harmful = {"MAX_Z_ERROR", "DISCARD_LSB", "NBITS", "TILING_SCHEME", "TARGET_SRS", "PROFILE", "SPARSE_OK"} & set(
        options
    )
    if lossy or harmful:
        raise UsageError(
            f"--co {lossy[0] if lossy else min(harmful)} is lossy, or could leave the labels incomplete or misplaced. "
            "Leave it out; lossless choices are COMPRESS=DEFLATE, ZSTD and LZW."
        )
    return tuple(sorted(options.items()))


def _scheduler(value: Any) -> str:
    if value != "local" and not re.fullmatch(r"(\w+://)?\S+:\d+", str(value)):
        raise UsageError(f"--scheduler {value} is not an address. Give local, or tcp://HOST:PORT.")
    return str(value)


_PARSERS: dict[str, Any] = {
    "bands": _words,
    "without": lambda value: tuple(sorted({_choice("--without", step, STEPS) for step in _words(value)})),
    "nodata": _nodata,
    "mask": os.fspath,
    "resolution": _resolution,
    "index": lambda value: _choice("--index", value, INDICES),
    "algorithm": lambda value: _choice("--algorithm", value, ALGORITHM_CHOICES),
    "k": _k_range,
    "sample": _sample,
    "seed": lambda value: _whole("--seed", value, 0, 2**32 - 1),
    "sieve": lambda value: _whole("--sieve", value, 0, MAX_SIEVE),
    "co": _creation_options,
    "output": lambda value: os.path.expanduser(os.fspath(value)),
    "threads": lambda value: _whole("--threads", value, 1, MAX_THREADS),
    "scheduler": _scheduler,
}
