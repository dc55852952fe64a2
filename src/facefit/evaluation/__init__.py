"""How near fitted points are to labelled ones, as the field measures it."""
