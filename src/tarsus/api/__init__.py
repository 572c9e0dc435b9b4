"""The public functions that load or run something and then show it.

Each joins a package that computes (`analysis`, `studies`, `simulation`) to one that draws (`view`).
`summarize`, `report`, `export` and `watch` take a run, `friction` takes a friction model, and `hardware`
lists the bundled robots. `studies/` has the functions that run a study.
"""
