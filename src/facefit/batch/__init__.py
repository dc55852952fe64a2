"""Whole collections: finding inputs, naming outputs, sharing the work out, and taking it up again."""
