"""PIEFA (Peng, Zhang, Yu and Metaxas, ICCV 2015)."""
