"""The trainer. To read it, start with `api.train` and follow it down.

api.py             `train` and `resume`
seeds.py           `train_seeds`, which maps `trainer.resume_run` over one folder for each seed
arguments.py       from the arguments of `train` and `resume` to a `RunConfig`
config.py          `RunConfig`: all that decides a run's result, as `run.json` holds it
algorithms.py      each algorithm's settings, on top of base_settings.py; its learner has a folder
user_objects.py    the user's classes and functions, which `run.json` can only name
sources.py         the agents that a run takes its first weights or its labels from
run_folder.py      a run's files and its lock
trainer.py         the loop: updates, evaluations, logs, checkpoints and interrupts
learner.py         what the loop asks of an algorithm
policy_learner.py  what PPO, DQN and imitation share, with their games in envs.py
held_out.py        the games that a run is evaluated on, and the benchmark deals that it never sees
evaluations.py     when and where those games are played: in a second process, if a core is idle

The rest can be read when needed: commands.py, digests.py, hardware.py, process.py, logs.py and curves.py.
"""
