"""The building blocks of all descriptions.

Read in this order:
    section: the base class of a scene file's mappings, name globs, and line numbers for errors.
    units, datasheet_units: field types that convert text such as "25 deg" to SI.
    geometry: poses and primitive shapes.
    triangle_meshes: the meshes that terrain is made of.
    intervals: the confidence interval of a fitted value.
    elementwise: arithmetic that gives the same bits for numbers and for arrays of them.
    findings: groups similar warnings.
    reuse: caches costly results while a scene is rebuilt with other values.
"""
