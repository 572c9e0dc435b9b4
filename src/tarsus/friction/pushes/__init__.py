"""From the logs of a probe that pushes an object to the onsets of slip.

`logs` and `setup` are the input. `contacts` reads the force alone and `slips` the motion alone; `clocks`
lines the two up, `plate` turns both into the plate's axes, and `breakaway` measures each onset there, less
its `inertia`. `takes` does that for one recording, and `extraction` adds the `checks` and the `turning`.
"""
