# A Go1 with a WidowX-250S and two depth cameras, for VBC. docs/robots.md says where to get the two models.
name: go1_widowx
legs:
  name: go1
  model: go1/go1.urdf
  rest: [0, 0.95, -1.9] # hip, thigh, calf
  stiffness: 60
  damping: 1.5
  armature: 0.005
  trunk_boxes:
    - {size: [0.1, 0.094, 0.113], pos: [0.23, 0, 0]} # the head, which the URDF's collision box leaves out
arm:
  name: wx250s
  model: wx250s/wx250s.urdf
  mount: [0.03, 0, 0.057]
  rest: [0, -0.2, 0.05, 0, 0.4, 0]
  stiffness: [19, 38, 38, 19, 19, 5.7] # the servos' default gains; the shoulder and the elbow have two each
  damping: [0.85, 1.7, 1.7, 0.85, 0.85, 0.26]
  torque: [4.1, 8.2, 8.2, 2, 4.1, 1] # their stall torques, where those are under the URDF's limits
  armature: 0.015
  friction: 0.02
  delay: 0.005
gripper:
  joint: left_finger
  open: 0.037
  closed: 0.015
  point: {link: ee_gripper_link}
  stiffness: 400
  damping: 20
  squeeze: 1
  speed: 0.07
  armature: 0.1
  per_radian: 0.014
cameras:
  head: {link: trunk, pos: [0.25, 0, 0.075], rpy: [0, 0.3, 0]}
  wrist: {link: gripper_link, pos: [-0.03, 0, 0.17], rpy: [0, 0.72, 0]}
