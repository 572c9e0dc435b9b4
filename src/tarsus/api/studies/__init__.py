"""The public functions that run a study, each in the module of its name.

`size` takes one run or several. `compare` runs two studies of one scene, and `excite` plans a motion to
record. `margins`, `sweep`, `optimize`, `identify` and `train` have a folder of results; read `study_outcome`
before them. The `run_*` functions are the part that the public function and its command share.
"""
