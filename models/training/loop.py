"""One process of one stage, on transformers' Trainer."""

import math
import shutil
import time
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.data import Dataset
from transformers import Trainer, TrainerCallback, TrainingArguments

from ..checkpoints import Checkpoint
from ..engines.embedded.vocabulary import Vocabulary
from ..engines.prompts import Prompter, load_processor
from ..errors import EngineError, ViscotError
from ..families import Family, family_of
from .corpus import Corpus
from .features import KeptVision, projector_of
from .joined_model import join
from .objective import Draw, Objective
from .plan import Failed, Parts, Plan, Scored, Stepped
from .tokens import Marker
from .weights import export, load, made_trainable

WARM_UP = 0.03  # of the steps, as in LLaVA-1.5
HELD_OUT_ROUNDS = 4  # after the one before the first step
SAMPLES_AT_ONCE = 4  # on each GPU


def run(plan_file: Path) -> None:
    """Carry out a plan, from its last checkpoint. Every process of a launcher calls this."""
    plan = Plan.model_validate_json(plan_file.read_bytes())
    try:
        _train(plan)
    except Exception as error:
        plan.tell(_explained(error))
        raise


def _train(plan: Plan) -> None:
    resumed = _last_checkpoint(plan)
    arguments = _arguments(plan, is_fresh=resumed is None)
    with arguments.main_process_first(local=False):
        start = _start(plan)
    family, dtype = family_of(start.config), torch.bfloat16 if arguments.bf16 else torch.float32
    if plan.tuned == "lora":
        model = load(start.folder, dtype)
    else:  # the Trainer's own loading passes over the tensors that saving has renamed
        exact = torch.float32 if resumed or plan.tuned == "full" else dtype
        model = load(resumed, exact) if resumed else load(start.folder, exact, plan.adapter)
    sharding: Any = arguments.fsdp_plugin_args
    if sharding:
        # Not the tower's layers: each process runs those as often as it has pictures.
        sharding["transformer_cls_names_to_wrap"] = type(model.get_decoder().layers[0]).__name__
    samples, held_out = Corpus(plan.samples), Corpus(plan.held_out) if plan.held_out else None
    objective, vision = _objective(model, start, family, plan, samples)
    trainable = made_trainable(model, family, plan)
    # No bound method: under mixed precision, accelerate would bind its function to the model.
    trainable.forward = lambda draws: objective.forward(draws)
    pictures = samples.pictures + (held_out.pictures if held_out else 0)
    trainer = Trainer(
        trainable,
        arguments,
        data_collator=_batch,
        train_dataset=_Draws(samples, plan.steps * plan.batch_size, plan.seed),
        eval_dataset=_Draws(held_out, len(held_out), plan.seed) if held_out else None,
        callbacks=[_Reporter(plan, vision, pictures), _FrozenInputs()],
    )
    trainer.train(resume_from_checkpoint=resumed and str(resumed))
    trainer.save_model(str(trained := plan.folder / "trained"))
    if arguments.process_index == 0:
        export(trained, start, family, dtype, plan)
        for leftover in ("trained", "checkpoints", "features", "joined"):
            shutil.rmtree(plan.folder / leftover, ignore_errors=True)


def _arguments(plan: Plan, is_fresh: bool) -> TrainingArguments:
    """Appendix B: Adam without weight decay, a cosine schedule, and FSDP as in ZeRO-3."""
    on_gpu = not plan.on_cpu and torch.cuda.is_available()
    sharded = on_gpu and plan.processes > 1
    each = plan.batch_size // plan.processes
    at_once = math.gcd(each, SAMPLES_AT_ONCE if on_gpu else 1)
    return TrainingArguments(
        output_dir=str(plan.folder / "checkpoints"),
        max_steps=plan.steps,
        per_device_train_batch_size=at_once,
        per_device_eval_batch_size=at_once,
        gradient_accumulation_steps=each // at_once,
        train_sampling_strategy="sequential",
        learning_rate=plan.learning_rate,
        lr_scheduler_type="cosine",
        warmup_steps=int(WARM_UP * plan.steps),
        weight_decay=0,
        seed=plan.seed,
        use_cpu=plan.on_cpu,
        bf16=on_gpu and torch.cuda.is_bf16_supported(including_emulation=False),
        activation_checkpointing=on_gpu and not sharded,
        fsdp=sharded or None,  # pyright: ignore[reportArgumentType]
        fsdp_config={"activation_checkpointing": True} if sharded else None,
        ddp_find_unused_parameters=plan.tuned == "full",  # LLaVA skips its tower's last layer
        save_steps=plan.checkpoint_steps,
        save_total_limit=2,
        eval_strategy="steps" if plan.held_out else "no",
        eval_steps=math.ceil(plan.steps / HELD_OUT_ROUNDS),
        eval_on_start=is_fresh and plan.held_out is not None,
        prediction_loss_only=True,
        label_names=["draws"],
        remove_unused_columns=False,
        dataloader_pin_memory=False,
        logging_steps=1,
        logging_nan_inf_filter=False,
        disable_tqdm=True,
        report_to="none",
    )


def _start(plan: Plan) -> Checkpoint:
    if not isinstance(plan.start, Parts):
        return Checkpoint("The model", plan.start)
    if not (folder := plan.folder / "joined").exists():
        join(plan.start, staging := plan.folder / "joining", plan.seed)
        staging.rename(folder)
    return Checkpoint("The joined model", folder)


def _objective(
    model: Any, start: Checkpoint, family: Family, plan: Plan, samples: Corpus
) -> tuple[Objective, KeptVision]:
    processor, folder = load_processor(start, family), None
    seen_again = samples.shares_pictures or plan.steps * plan.batch_size >= 1.5 * len(samples)
    if plan.tuned != "full" and seen_again:
        (folder := plan.folder / "features").mkdir(exist_ok=True)
    projector = projector_of(model) if plan.tuned == "projector" else None
    vision = KeptVision(model, processor, family, folder, projector)
    ends = Vocabulary(processor.tokenizer, model).ends
    marker = Marker(Prompter(start, family), processor.tokenizer, ends)
    return Objective(model, family, marker, vision, plan.tell), vision


def _last_checkpoint(plan: Plan) -> Path | None:
    """Of those that every process finished writing."""
    whole = [mark.parent for mark in plan.folder.glob("checkpoints/checkpoint-*/whole")]
    return max(whole, key=lambda path: int(path.name.split("-")[1]), default=None)


class _Draws(Dataset[Draw]):
    """Shuffled epochs, end to end. A step has the same samples on any number of processes."""

    def __init__(self, corpus: Corpus, count: int, seed: int) -> None:
        self._corpus, self._count, self._seed = corpus, count, seed

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Draw:
        epoch, place = divmod(index, len(self._corpus))
        return Draw(self._corpus, int(_order(len(self._corpus), self._seed, epoch)[place]))


@lru_cache(maxsize=4)
def _order(size: int, seed: int, epoch: int) -> Any:
    return np.random.default_rng([seed, epoch]).permutation(size)


def _batch(draws: list[Draw]) -> dict[str, list[Draw]]:
    return {"draws": draws}


class _FrozenInputs(TrainerCallback):
    """Activation checkpointing asks for the gradients of the pixels and the token embeddings, which
    only its reentrant kind needs. Each step would then go back through a frozen tower."""

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        given["model"].disable_input_require_grads()


class _Reporter(TrainerCallback):
    def __init__(self, plan: Plan, vision: KeptVision, pictures: int) -> None:
        self._plan, self._vision, self._pictures = plan, vision, pictures
        self._began, self._first_step = time.monotonic(), 0

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._began, self._first_step = time.monotonic(), state.global_step

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if self._plan.held_out and state.global_step == self._plan.steps:
            control.should_evaluate = True

    def on_log(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        logs, step = given["logs"], state.global_step
        if not all(math.isfinite(logs.get(name, 0)) for name in ("loss", "eval_loss")):
            message = f"The loss is not a number at step {step}. Lower `learning_rate`."
            raise EngineError(message, code="diverged")
        if state.is_world_process_zero and "eval_loss" in logs:
            self._plan.tell(Scored(step=step, loss=logs["eval_loss"]))
        elif state.is_world_process_zero and "loss" in logs:
            self._plan.tell(self._stepped(step, logs["loss"]))

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if torch.distributed.is_initialized():
            torch.distributed.barrier()
        if state.is_world_process_zero:
            Path(args.output_dir, f"checkpoint-{state.global_step}", "whole").touch()

    def _stepped(self, step: int, loss: float) -> Stepped:
        """A picture that is kept costs its time once, so that is reckoned apart from the steps."""
        plan, vision = self._plan, self._vision
        seconds, taken = time.monotonic() - self._began, step - self._first_step
        left = (plan.steps - step) * (seconds - vision.seconds) / taken
        if vision.kept:
            unseen = max((self._pictures - vision.kept_before) / plan.processes - vision.kept, 0)
            unseen = min(unseen, (plan.steps - step) * vision.kept / taken)
            left += unseen * vision.seconds / vision.kept
        each = seconds / taken * plan.processes / plan.batch_size
        return Stepped(step=step, loss=loss, seconds_left=left, seconds_per_sample=each)


def _explained(error: Exception) -> Failed:
    if isinstance(error, ViscotError):
        return Failed(message=str(error), code=error.code)
    if isinstance(error, torch.OutOfMemoryError | MemoryError):
        message = "Training ran out of memory. Use LoRA, a smaller `batch_size` or more GPUs."
        return Failed(message=message, code="out_of_memory")
    cause = getattr(error, "strerror", None) or type(error).__name__
    message = f"Training failed: {cause}. The server's log has the details."
    return Failed(message=message, code="training_failed")
