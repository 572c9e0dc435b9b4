"""From the logs of a probe that pushes an object to the onsets of slip.

`logs` and `setup` are the input. `contacts` reads the force alone and `slips` the motion alone; `clocks`
lines the two up, and `plate` turns both into the plate's axes. In that `evidence`, `breakaway` measures each
onset, less its `inertia`. `takes` does so for a recording; `extraction` adds `checks` and `turning`.
"""
