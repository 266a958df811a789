"""The loop that changes weights. It runs in child processes, one stage of training at a time.

The caller writes a `corpus` of conversations and a `plan`, and `launch` runs the plan and relays
its events. `loop.run` is the children's entry, under any launcher of torch.distributed.
"""
