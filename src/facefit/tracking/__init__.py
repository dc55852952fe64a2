"""PIEFA (Peng, Zhang, Yu and Metaxas, ICCV 2015), and what keeps it steady on real footage."""
