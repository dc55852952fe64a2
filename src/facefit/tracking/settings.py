"""The constants by which one face is followed. `python -m benchmarks.piefa.tune` chooses them."""

from typing import NamedTuple


class Settings(NamedTuple):
    face: int = 56
    n_parts: int = 48
    n_keys: int = 8
    n_modes: int = 16
    n_steps: int = 3
    n_particles: int = 4
    ridge: float = 6.0
    floor: float = 0.012
    outlier: float = 2.8
    motion: float = 0.014
    fit_error: float = 0.003
    blur: float = 0.1
    cover: float = 0.11
    grain: float = 1.0
    detail: float = 0.002
    surprising: float = 1.55
    rest: float = 0.15
    memory: float = 2.8
    confident: float = 0.65
    recognised: float = 0.3
    # temporary
    kf: float = 0.2
    cb: float = 3.4
    local: float = 3.3
    d0: float = 1.0
    gate: float = 0.4
    wait: float = 0.1
    rigid: float = 0.13
    tol: float = 0.3
    decay: float = 2.0
    nd: int = 4
    covp: float = 2.0
    tp: float = 3.0
    bridge: float = 0.17
    reg: float = 1.5
    usual: float = 0.1
    reloc: float = 0.7
    vis: float = 0.95
    q: float = 0.33
    unsure: float = 20.0
    spread: float = 0.04
    flowed: float = 0.5
    dp: float = 8.0
    vt: float = 0.5
    vs: float = 1.0
    fridge: float = 0.01
    settle: float = 0.0
