"""The tracker: the PIEFA paper's experiments, checks on real footage, and tuning."""
