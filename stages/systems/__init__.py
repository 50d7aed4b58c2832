"""One module per family of systems, imported by name. Each exposes its class as SYSTEM.

`base`, `neural` and `adapted` hold the classes that a family extends. `zyc` has the parts that CCE,
DXA and SER share, and `questioned` those of `flan` and `causal`.
`toolkit` gathers what a neural family of your own imports.
"""

BUILT_IN = (
    "constant",
    "dynaord",
    "naive",
    "cce",
    "dxa",
    "ser",
    "rival",
    "flan",
    "causal",
    "prompted",
)
