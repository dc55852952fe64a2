"""The most that facefit takes and keeps."""

# Input past these is refused.
MAX_PIXELS = 256_000_000
MAX_FACES = 10_000  # In a picture. Of the detector's, the likeliest are kept.
MAX_POINTS = 1_000
MAX_PARTICLES = 1_000
MAX_COORDINATE = 1e6
MAX_LABEL_BYTES = 2 * 1024**3  # Also of any CSV file.
MAX_LINE = 1024**2  # Characters in a table's line.
MAX_MODEL_BYTES = 1024**3
FEWEST_TRAINED = 5
SMALLEST_MIN_FACE = 12

# These bound memory and time, and refuse nothing.
MAX_TRAINED = 40_000  # More labels than this are thinned evenly.
MAX_EMBEDDINGS = 16  # Of one face. Past this, the most redundant is forgotten.
MAX_PEOPLE = 256  # A tracker forgets those whom it saw longest ago.
MAX_LOOK_BACK_BYTES = 32 * 1024**2  # Larger frames are looked back over less far.
