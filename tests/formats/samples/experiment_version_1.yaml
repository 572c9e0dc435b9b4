version: 1
name: monday
files: [force.csv, motion.csv]
first: nylon
second: oak
mass: 500 g
radius: 29 mm
gravity: 9.81
object_body: block
probe_body: probe
plate_body: null
up: y
grain: 0
plate_rpy: [0, 0, 0]
mounting: [0, 90 deg, 0]
force_axes: sensor
force_on: probe
force_rate: 500 Hz
tip: [0, 0, 0]
tip_mass: 0
clock_offset: any
max_turning: 0.5
synthetic: true
