"""Small fixed-size linear algebra for kernels. Values are tuples or SIMD vectors, so nothing is allocated.

Read `vectors` first (3-vectors, rotation matrices and quaternions), then `spatial` (spatial vectors and
inertias) and `simd_spatial` (general 6×6 matrices). `blocks` solves symmetric 6×6 systems, `trigonometry`
has fast sines, cosines and angles, and `noise` has counter-based random numbers.
"""
