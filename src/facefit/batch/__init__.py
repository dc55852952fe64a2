"""Whole collections: finding inputs, naming outputs, distributing the work, and resuming it."""
