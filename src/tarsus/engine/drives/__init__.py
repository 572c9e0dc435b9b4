"""Drives with a motor, a gear or a linkage. All is reckoned at the gear's output.

A drive adds no row to the linear system. `motor` or `loops` gives the rotor's impulse, `gear` its friction
and `spring` its elasticity, each as a straight piece of its law. `stages` eliminates the rotor, and hands
the rest through `linkage` to one or two joints.

What few robots have is compiled apart, and reached through `options`: a `crank`, a torque-speed `curve`,
a `brake`, a `torque_loop` and the `battery`.
"""
