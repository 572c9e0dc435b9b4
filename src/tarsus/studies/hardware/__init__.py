"""Hardware studies: are the drives large enough, and how detailed must the model be?

- `sizing` checks a run against the ratings of its drives and battery. It picks a `sizing_window`, reads each
  drive's `duty`, predicts its `heating`, and compares both with the limits in `drive_margins`. It adds
  `battery_duty`, the `energy` balance, and the `provenance` of the datasheet values.
- `load_cases` finds each drive's worst case in several sized runs.
- `comparison` runs a scene in several fidelity types, and compares the `compared_quantities`.
- `pressing` computes the force-displacement curves of soles.
- `beam_fit` fits a chain of rigid links and springs to a flexible beam.

`thinning` shortens long curves for plots.
"""
