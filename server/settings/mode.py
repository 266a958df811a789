"""What a process is for. Unlike the settings, it is not the operator's to choose."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Mode:
    loads_at_need: bool = False  # a model is loaded when it is asked for, while the caller waits
    runs_own_jobs_only: bool = False  # and no other process takes those up
    trusts_caller: bool = False  # to name any path, and any model to train from


SERVER = Mode()
COMMAND = Mode(loads_at_need=True, runs_own_jobs_only=True, trusts_caller=True)
RELAY = Mode(loads_at_need=True, runs_own_jobs_only=True)  # a part of a cluster that never answers
