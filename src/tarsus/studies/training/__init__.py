"""`tarsus train`: runs the learner of `tarsus.learning.training`, and tries out what it has learnt.

Read `checkpoint` (the stored state), `files` (the output folder), `session` (the loop) and `trial` (a run of
the exported scene).
"""
