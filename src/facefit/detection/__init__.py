"""Finding faces: the pyramid, the gate, the detector, and the fits that confirm its places."""
