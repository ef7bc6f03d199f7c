"""The training loop that all three networks share. It saves as it goes and resumes where it stopped."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

Losses = Callable[[nn.Sequential], dict[str, Tensor]]
_SAVE_EVERY = 250


def _orthogonalised(matrix: Tensor) -> Tensor:
    """Newton-Schulz steps that bring every singular value near 1, as in the Muon optimiser."""
    tall = matrix.shape[0] > matrix.shape[1]
    result = (matrix.T if tall else matrix) / (matrix.norm() + 1e-7)
    for _ in range(4):
        gram = result @ result.T
        result = 3.4445 * result + (2.0315 * gram @ gram - 4.775 * gram) @ result
    return result.T if tall else result


def load(model: nn.Sequential, checkpoint: Path) -> nn.Sequential:
    model.load_state_dict(torch.load(checkpoint)["model"])
    return model


def descend(model: nn.Sequential, losses: Losses, steps: int, checkpoint: Path, rate: float = 1.0) -> None:
    """Filters take orthogonalised momentum steps, which learn most per sample on a small budget; the rest use Adam."""
    model.to(memory_format=torch.channels_last).train()
    filters = [block.conv.weight for block in model[:-1]]
    others = [value for value in model.parameters() if all(value is not weights for weights in filters)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01)
    momenta, done = [torch.zeros_like(weights) for weights in filters], 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        model.load_state_dict(saved["model"])
        adam.load_state_dict(saved["adam"])
        momenta, done = saved["momenta"], saved["done"]

    totals: dict[str, float] = {}
    started = time.process_time()
    for step in range(done + 1, steps + 1):
        pace = rate * min(step / 60, 1, 0.01 + (steps - step) / (0.75 * steps))
        named = losses(model)
        model.zero_grad()
        sum(named.values()).backward()
        adam.param_groups[0]["lr"] = 3e-3 * pace
        adam.step()
        with torch.no_grad():
            for weights, momentum in zip(filters, momenta, strict=True):
                momentum.lerp_(weights.grad, 0.07)
                update = _orthogonalised(weights.grad.lerp(momentum, 0.93).flatten(1)).view(weights.shape)
                weights.mul_(1 - 5e-4 * pace).sub_(update, alpha=0.015 * pace)
        for name, loss in named.items():
            totals[name] = totals.get(name, 0) + loss.item() / _SAVE_EVERY
        if step % _SAVE_EVERY == 0 or step == steps:
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"model": model.state_dict(), "adam": adam.state_dict(), "momenta": momenta, "done": step}, partial
            )
            partial.replace(checkpoint)
            report = " ".join(f"{name} {total:.4f}" for name, total in totals.items())
            print(f"{checkpoint.stem} {step}/{steps} {report} ({time.process_time() - started:.0f} s)", flush=True)
            totals = {}
    model.eval()
