"""What the values of an expression are called, in their order."""

from collections.abc import Iterator


def _sided(names: str) -> Iterator[str]:
    """A name that ends in * stands for its left and its right."""
    for name in names.split():
        yield from (name[:-1] + side for side in ("Left", "Right")) if name[-1] == "*" else [name]


# ARKit's 52, by the alphabet, as MediaPipe has them too. Left and right are the person's own.
BLENDSHAPES = tuple(
    sorted(
        _sided(
            "browDown* browInnerUp browOuterUp* cheekPuff cheekSquint* eyeBlink* eyeLookDown* eyeLookIn* "
            "eyeLookOut* eyeLookUp* eyeSquint* eyeWide* jawForward jaw* jawOpen mouth* mouthClose "
            "mouthDimple* mouthFrown* mouthFunnel mouthLowerDown* mouthPress* mouthPucker mouthRollLower "
            "mouthRollUpper mouthShrugLower mouthShrugUpper mouthSmile* mouthStretch* mouthUpperUp* "
            "noseSneer* tongueOut"
        )
    )
)
# For each of those, the one that it becomes in a mirror.
MIRRORED_BLENDSHAPES = [
    BLENDSHAPES.index(name.replace("Left", "Right") if "Left" in name else name.replace("Right", "Left"))
    for name in BLENDSHAPES
]

# By their numbers in the Facial Action Coding System: those of which CK+ has 20 examples, and the blink.
# It has enough of 14 too, but speech sets that off.
UNITS = (1, 2, 4, 6, 7, 12, 15, 17, 23, 24, 25, 27, 45)
UPPER_UNITS = (1, 2, 4, 7, 45)  # Of the brows and eyelids.
# Each one's probability, then its presence; then how far the eyes have shut in a blink, from 0 to 5.
ACTION_UNITS = (*(f"AU{unit:02}_{kind}" for kind in "pc" for unit in UNITS), "AU45_r")
