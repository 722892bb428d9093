"""The real-time layer: the control loop, the safety state machine, and the limits on every packet."""
