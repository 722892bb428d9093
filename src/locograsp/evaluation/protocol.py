"""The physics of every evaluation."""

from dataclasses import replace

from locograsp.sim.engines import SimConfig

EVALUATION_TIMESTEP = 0.005  # s, whatever training used
EVALUATION_MAX_CONTACTS = 256  # scanned objects have more convex pieces than generated ones


def make_evaluation_sim(engine: str | SimConfig = "cpu") -> SimConfig:
    """Return the config of `engine` with the protocol's time step, once it is known to run on this computer."""
    if isinstance(engine, str):
        engine = SimConfig(engine, max_contacts=EVALUATION_MAX_CONTACTS)
    sim = replace(engine, timestep=EVALUATION_TIMESTEP)
    sim.check_engine()
    return sim
