"""A task, a recurrent policy and a training stage that live outside locograsp.

After `pip install examples/reach_task`, `locograsp train --system reach` trains the policy on the shipped low level.
`eval`, `play` and `export` then take its run directory.
"""
