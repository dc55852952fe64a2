"""The most that facefit takes. Input past a limit is refused before it is read whole."""

MAX_PIXELS = 256_000_000
MAX_FACES = 10_000
MAX_SIGHTINGS = 16  # Of one track. Past this, the most redundant is forgotten.
MAX_PEOPLE = 256  # A tracker forgets those whom it saw longest ago.
MAX_FALSE_ALARMS = 32  # That a tracker remembers.
MAX_LOOK_BACK_BYTES = 32 * 1024**2  # Larger frames are looked back over less far.
MAX_POINTS = 1_000
MAX_PARTICLES = 1_000
MAX_COORDINATE = 1e6
MAX_LABEL_BYTES = 2 * 1024**3
MAX_MODEL_BYTES = 1024**3
FEWEST_TRAINED = 5
MAX_TRAINED = 40_000  # More labels than this are thinned evenly, not refused.
SMALLEST_MIN_FACE = 12
