"""The place task's failure explanations, and its comparison with SLIM's result."""

import locograsp
from locograsp.tasks.place.reporting import FAILURE_EXPLANATIONS, PlaceReporter
from locograsp.tasks.place.subtasks import Subtask
from locograsp.tasks.terminations import SUCCESS


def get_comparison_text(policy, **options):
    return PlaceReporter().compare_with_paper(policy, options, {}).text


def test_slim_is_compared_only_on_the_papers_protocol(slim_student, slim_teacher):
    assert "78.3%" in get_comparison_text(slim_student)
    assert "78.3%" in get_comparison_text(slim_student, layout="standard", scenario="plain")
    assert "78.3%" not in get_comparison_text(slim_student, layout="cluttered")
    assert "78.3%" not in get_comparison_text(slim_student, scenario="chain")
    assert "78.3%" not in get_comparison_text(slim_teacher)


def test_every_failure_cause_has_an_explanation(slim_teacher):
    task = locograsp.make_task(slim_teacher)
    causes = {
        task.classify_failure(reason, {"furthest": subtask})
        for reason in set(task.termination.reasons) - {SUCCESS}
        for subtask in Subtask
    }
    assert causes == {*FAILURE_EXPLANATIONS, "robot_fell", "diverged"}
    assert all(PlaceReporter().explain_failure(cause) for cause in causes)
