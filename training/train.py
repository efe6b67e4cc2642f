"""Trains one model, resuming from its checkpoint if there is one."""

import argparse
import itertools
import math
import os
import time
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path

import torch
from torch import nn

from training.detection import Detection
from training.fonts.atlas import Atlas
from training.recognition import Recognition
from training.replay import Batch, Drawing, Replay, batches
from training.rng import Rng
from training.synth.library import Library

TASKS: dict[str, type[Recognition | Detection]] = {"recognizer": Recognition, "detector": Detection}
PEAK_RATE = 3e-3
WARM_UP_STEPS = 200
# The last parts of the schedule, in which the rate falls to zero and batch norm's statistics are fixed.
# A batch holds pictures of one shape, so its own statistics differ from those that inference uses.
DECAY, FIXED_STATISTICS = 0.7, 0.12
SECONDS_BETWEEN_SAVES = 45


@dataclass
class Progress:
    steps: int = 0
    seconds: float = 0
    drawn: int = 0
    seen: int = 0


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=TASKS)
    parser.add_argument("atlas", type=Path)
    parser.add_argument("checkpoint", type=Path)
    length = parser.add_mutually_exclusive_group(required=True)
    length.add_argument("--steps", type=int, default=math.inf, help="the length, earlier runs included")
    length.add_argument("--minutes", type=float, default=math.inf, help="the same, as time spent training")
    parser.add_argument("--pause-after", type=float, default=math.inf, help="seconds until this run ends")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--workers", type=int, default=max(1, (os.cpu_count() or 1) - 2))
    parser.add_argument("--validation", type=int, default=3000, help="the number of held-out samples")
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


class Trainer:
    def __init__(self, task: Recognition | Detection, device: torch.device, checkpoint: Path) -> None:
        self.task, self.device, self.checkpoint = task, device, checkpoint
        task.to(device, memory_format=torch.channels_last)
        groups = [
            {"params": [p for p in task.parameters() if p.ndim > 1], "weight_decay": 0.03},
            {"params": [p for p in task.parameters() if p.ndim <= 1], "weight_decay": 0},
        ]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)
        self.progress, self.fixed = Progress(), False
        if checkpoint.exists():
            saved = torch.load(checkpoint, device)
            task.load_state_dict(saved["task"])
            self.optimiser.load_state_dict(saved["optimiser"])
            self.progress = Progress(**saved["progress"])
            print(f"resuming at step {self.progress.steps}")

    def set_training_mode(self) -> None:
        for module in self.task.modules():
            module.training = not (self.fixed and isinstance(module, nn.BatchNorm2d))

    def step(self, batch: Batch, rate: float) -> torch.Tensor:
        for group in self.optimiser.param_groups:
            group["lr"] = rate
        with torch.autocast("cuda", torch.bfloat16, enabled=self.device.type == "cuda"):
            loss = self.task.loss(batch)
        self.optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(
            self.optimiser.param_groups[0]["params"] + self.optimiser.param_groups[1]["params"], 0.5
        )
        self.optimiser.step()
        self.progress.steps += 1
        self.progress.seen += len(batch[0])
        return loss.detach()

    def report_and_save(self, losses: list[torch.Tensor], validation: list[Batch]) -> None:
        self.task.eval()
        with torch.no_grad():
            scores = {"loss": torch.stack(losses).mean().item()} | self.task.score(validation)
        self.set_training_mode()
        print(self.progress, *(f"{name} {value:.4f}" for name, value in scores.items()), sep=", ", flush=True)
        if not math.isfinite(scores["loss"]):
            raise SystemExit("the loss is not finite; the last checkpoint is kept")
        state = {"task": self.task.state_dict(), "optimiser": self.optimiser.state_dict()}
        unfinished = self.checkpoint.with_suffix(".part")
        torch.save(state | {"progress": asdict(self.progress)}, unfinished)
        unfinished.replace(self.checkpoint)


def main() -> None:
    args, started = arguments(), time.monotonic()
    device, atlas = torch.device(args.device), Atlas.load(args.atlas)
    torch.manual_seed(args.seed)
    task = TASKS[args.model]()
    trainer = Trainer(task, device, args.checkpoint)
    progress = trainer.progress

    def remaining() -> float:
        return 1 - max(progress.steps / args.steps, progress.seconds / 60 / args.minutes)

    pixels = task.BATCH_PIXELS // (1 if device.type == "cuda" else 32)
    drawing = Drawing(partial(task.samples, Library(atlas)), f"{args.seed}/{progress.steps}", pixels // 3)
    replay = Replay(drawing, args.workers, pixels, device)
    held_out = itertools.islice(
        task.samples(Library(atlas, held_out=True), Rng("validation")), args.validation
    )
    validation = [[array.to(device) for array in batch] for batch in batches(held_out, pixels)]

    losses, drawn_before, first_step = [], progress.drawn, progress.steps
    saved = tick = time.monotonic()
    while remaining() > 0 and tick - started < args.pause_after:
        if remaining() < FIXED_STATISTICS and not trainer.fixed:
            trainer.fixed = True
            trainer.set_training_mode()
        warm_up = (progress.steps - first_step + 1) / WARM_UP_STEPS
        losses.append(trainer.step(replay.batch(), PEAK_RATE * min(1, warm_up) * min(1, remaining() / DECAY)))
        now = time.monotonic()
        progress.seconds, progress.drawn, tick = (
            progress.seconds + now - tick,
            drawn_before + replay.drawn,
            now,
        )
        if now - saved > SECONDS_BETWEEN_SAVES:
            trainer.report_and_save(losses, validation)
            losses, saved = [], now
    if losses:
        trainer.report_and_save(losses, validation)
    replay.close()


if __name__ == "__main__":
    main()
