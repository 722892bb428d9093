"""Engine capabilities, and the errors for an engine that cannot run."""

from types import SimpleNamespace

import pytest

from locograsp.errors import InputError
from locograsp.sim import engines
from locograsp.sim.backends.unisim_host import UnisimHostInterface
from locograsp.sim.engines import ENGINES, SimConfig


@pytest.mark.parametrize(
    ("engine", "version", "names_python"),
    [("motrix", (3, 14), True), ("isaacgym", (3, 15), True), ("motrix", (3, 13), False), ("warp", (3, 15), False)],
)
def test_a_missing_engine_names_python_only_if_it_is_too_new(monkeypatch, engine, version, names_python):
    monkeypatch.setattr(engines, "find_spec", lambda name: None)
    monkeypatch.setattr(engines, "sys", SimpleNamespace(version_info=version))
    with pytest.raises(InputError, match=rf"pip install '\.\[{engine}\]'") as error:
        SimConfig(engine).check_engine()
    assert ("needs Python 3.13" in str(error.value)) == names_python


def test_only_the_unisim_engines_have_fixed_shapes():
    assert {name for name in ENGINES if SimConfig(name).capabilities.fixed_shapes} == {"isaacgym", "motrix"}


def test_a_unisim_backend_without_a_host_method_is_refused():
    backend = SimpleNamespace(_host_set_state=print, _host_get_state=print, _host_read_sensor=print)
    with pytest.raises(InputError, match="lacks _host_step; run `pip install"):
        UnisimHostInterface(backend)
