"""The pick task's failure explanations, and its comparison with VBC's results."""

from dataclasses import replace

import pytest

import locograsp
from locograsp.objects.dataset import load_object_directory
from locograsp.tasks.pick.published import VBC_OBJECTS, compare_with_vbc
from locograsp.tasks.pick.reporting import FAILURE_EXPLANATIONS, PickReporter
from locograsp.tasks.terminations import SUCCESS


@pytest.fixture
def paper_objects(objects):
    return [
        replace(objects[0], name=name, category=category, mass=0.1)
        for category, names in VBC_OBJECTS.items()
        for name in sorted(names)
    ]


def test_vbc_is_compared_only_on_the_papers_protocol(student, paper_objects, objects):
    def get_rates(policy=student, assets=paper_objects, episode_count=20, is_simplified=False):
        return compare_with_vbc(policy, assets, episode_count, is_simplified).rates

    floating_action = replace(student.config.action, base="floating")
    assert get_rates()["by_category"]["long_box"] == 0.286
    assert not get_rates(assets=objects)
    assert not get_rates(assets=paper_objects[1:])
    assert not get_rates(assets=[replace(asset, mass=1.0) for asset in paper_objects])
    assert not get_rates(episode_count=19)
    assert not get_rates(is_simplified=True)
    assert not get_rates(policy=type(student)(replace(student.config, action=floating_action)))
    assert not get_rates(policy=type(student)(replace(student.config, stage="lab/student")))


def test_the_authors_object_set_is_recognized(student, reference_directory):
    assert compare_with_vbc(student, load_object_directory(reference_directory / "objects/vbc"), 33, False).rates


def test_every_failure_cause_has_an_explanation(teacher, objects):
    task = locograsp.make_task(teacher, objects=objects[:1])
    causes = {
        task.classify_failure(reason, {"max_lift": max_lift, "attempts": attempts})
        for reason in set(task.termination.reasons) - {SUCCESS}
        for max_lift, attempts in ((0.0, 0), (0.0, 1), (0.1, 1))
    }
    assert causes == {*FAILURE_EXPLANATIONS, "robot_fell", "diverged"}
    assert all(PickReporter().explain_failure(cause) for cause in causes)
