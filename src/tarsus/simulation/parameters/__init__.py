"""Changes a scene's parameters while it runs: `set_parameters`, and what resets and environments use of it.

There are two routes, and both give the same tables. Setters write new values straight into the rows, for
many copies at once. Whatever they do not cover is done by building the scene again and keeping the state.

Read the modules in this order:

    values       the numbers that were given, as a matrix with a column for each copy
    baseline     the scene as it was last built, and that scene with other values
    rebuild      the slow route, and the changes that it refuses
    plan         the fast route: finds the setters for a set of paths, and checks them against a rebuild
    probe        finds where the paths' values end up in a scene
    setters/     one for each family of parameters
    writes       what setters return, and how it gets into the tables
    single       both routes for a `Simulator`; `batches/parameters` has them for a `Batch`
    nominal      the scene's own value for each joint, link or friction pair that a path selects
    intervals    the scene's fitted values, and how they vary together within their confidence intervals
"""
