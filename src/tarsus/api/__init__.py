"""The public functions that load or run something and then show it.

Each joins a package that computes (`analysis`, `studies`, `simulation`) to one that draws (`view`).
`summarize`, `report`, `export` and `watch` take a run, `size` takes one or several, and `friction` takes a
friction model. `compare` runs two studies of one scene. `margins`, `sweep`, `optimize`, `identify` and
`train` run a study that has a folder of results; read `study_outcome` before them. The `run_*` functions are
the part that the public function and its command share.
"""
