# The minimum and maximum of each size of a generated object, by category. Sizes are sampled uniformly, in the order
# given here, so reordering the keys changes the seeded objects. A size without a comment is a length in m.
ball:
  diameter: [0.045, 0.09]
  stretch: [0.85, 1.15]  # scale along x
long_box:
  length: [0.11, 0.23]
  width: [0.05, 0.105]
  thickness: [0.025, 0.075]
square_box:
  side: [0.04, 0.08]
  stretch: [0.9, 1.2]  # scale along x
  height: [0.04, 0.1]
bottle:
  height: [0.11, 0.26]
  thickness: [0.035, 0.075]
  stretch: [1.0, 1.7]  # scale of an oval body along x
  neck_length: [0.05, 0.35]  # fraction of height
  neck_width: [0.35, 1.0]  # fraction of thickness
cup:
  diameter: [0.06, 0.095]
  height: [0.055, 0.115]
  foot: [0.65, 1.0]  # diameter of the base, as a fraction of diameter
  wall: [0.003, 0.007]
  handle: [0.02, 0.04]
bowl:
  diameter: [0.105, 0.19]
  height: [0.038, 0.08]
  foot: [0.4, 0.75]  # diameter of the base, as a fraction of diameter
  wall: [0.003, 0.007]
  stretch: [1.0, 1.15]  # scale along x
drill:
  height: [0.14, 0.22]
  length: [0.13, 0.21]
  barrel: [0.042, 0.064]
  grip: [0.03, 0.045]
  battery: [0.05, 0.075]
other:
  length: [0.1, 0.24]
  thickness: [0.028, 0.06]
  bend: [0.2, 1.0]  # half of a bar's arc in rad; it also scales a plate's thickness and a bin's height
