"""The geometry of landmarks: similarities, the shape model, schemes and head pose."""
