"""Studies: questions that take many runs, or a closer look at one run.

Read the folders in this order. Each may import only those above it.

| folder | job |
|---|---|
| `jobs` | Runs many simulations in worker processes or on a cluster, and journals their results. |
| `hardware` | Sizes drives and batteries, compares fidelity types, presses soles and fits beams. |
| `robustness` | Finds how far a robot may differ from its scene before it fails, and which physics matters. |
| `training` | Trains a policy for a given time, keeps its checkpoints, and tries it out. |
| `design` | Optimises a design by CMA-ES, or sweeps its parameters. |
| `identification` | Compares a run with a measured log, and fits scene parameters to logs. |
| `friction` | Extracts slip onsets from a lab's files, and trains friction models on them. |

A study returns plain data. `tarsus.view` draws it, and `tarsus.api` joins the two.
"""
