"""The limits past which input is refused. docs/inputs.md lists them."""

MAX_K = 255  # Labels are bytes, and 0 is nodata.
MAX_BANDS = 2048
MAX_PIXELS = 30_000_000_000
MAX_SIDE = 2_000_000
MAX_SAMPLE_VALUES = 20_000_000  # pixels times bands
MAX_SEED = 2**32 - 1
MAX_SIEVE = 10_000
MAX_OBJECT_SIZE = 1_000_000
MAX_OBJECTS = 2**32 - 1
MAX_POINTS = 100_000  # to check
MAX_QUESTIONS = 500  # in one round
MAX_POLYGONS = 1_000_000
MAX_POLYGON_VALUES = 20_000_000  # objects times bands
MAX_POLYGON_BANDS = 990  # Each band takes two of the 2,000 columns that a GeoPackage can have.
MAX_WEIGHT = 100  # of a layer
MAX_THREADS = 1024
