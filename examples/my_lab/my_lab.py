"""A reward term and a task that live outside locograsp."""

from torch import Tensor

from locograsp.tasks.pick.task import PickTask
from locograsp.tasks.task import Observation


def upright_cost(task: PickTask) -> Tensor:
    """How far the object has tipped, as a full cup must not. Unweighted, `(num_worlds,)`."""
    return 1 - task.view.rot_h[:, 2, 2]


class SlidingPick(PickTask):
    """The object drifts sideways, as on a slow belt, until a jaw touches it."""

    def advance(self, action: Tensor) -> tuple[Observation, Tensor, Tensor, Tensor]:
        self.object_pose_w[:, 1] += 0.002 * (self.jaws(self.worlds).sum(-1) == 0)  # m per decision
        return super().advance(action)
