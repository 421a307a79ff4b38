"""skada's DANN and Deep CORAL on `shifts`, with a PyTorch network of `compact`'s shape.

They get our inputs, scaling, batch size, steps and schedule, and their own default weight of 1.
"""

import itertools
import math
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import typer
from protocol import CLOSED_SET, shift_tasks
from skada.deep import DANN, DeepCoral
from skada.deep.modules import DomainClassifier
from skorch.callbacks import LRScheduler
from torch import nn

import ptda
from ptda.benchmark.shifts.suite import Shifts
from ptda.networks.backbone import ARCHITECTURES

SHAPE, CONFIG = ARCHITECTURES["compact"], ptda.Config()


class Compact(nn.Module):
    """With PyTorch's own first weights, and dropout between the dense layers."""

    def __init__(self, length: int, channels: int, classes: int) -> None:
        super().__init__()
        layers = []
        for width, stride, features, _ in SHAPE.blocks:
            convolution = nn.Conv1d(channels, features, width, stride, width // 2)
            layers += [convolution, nn.BatchNorm1d(features), nn.ReLU(), nn.MaxPool1d(2)]
            length, channels = math.ceil(length / stride) // 2, features
        first, second = SHAPE.neck
        layers += [nn.Flatten(), nn.Linear(length * channels, first), nn.ReLU(), nn.Dropout()]
        self.embedding = nn.Sequential(*layers, nn.Linear(first, second), nn.ReLU())
        self.classifier = nn.Linear(second, classes)

    def forward(self, x: torch.Tensor, sample_weight: None = None) -> torch.Tensor:
        return self.classifier(self.embedding(x))


def dann(module: nn.Module, **training) -> DANN:
    """skada 0.6's discriminator ends in a softmax over one logit, which is always 1."""
    discriminator = DomainClassifier(SHAPE.neck[1])
    discriminator.classifier[-1] = nn.Sigmoid()
    return DANN(module, "embedding", domain_classifier=discriminator, **training)


PEERS = {
    "skada Deep CORAL": lambda module, **training: DeepCoral(module, "embedding", **training),
    "skada DANN": dann,
}


def predictions(peer: str, task: ptda.Task, seed: int) -> np.ndarray:
    """The labels of the task's test samples."""
    torch.manual_seed(seed)
    mean, deviation = task.source_x.mean((0, 1)), task.source_x.std((0, 1))
    source, target, test = (
        ((x - mean) / deviation).transpose(0, 2, 1)
        for x in (task.source_x, task.target_x, task.test_x)
    )
    epochs = round(CONFIG.steps / math.ceil(len(source) / CONFIG.batch_size))
    model = PEERS[peer](
        Compact(*task.source_x.shape[1:], len(task.classes)),
        optimizer=torch.optim.Adam,
        lr=CONFIG.learning_rate,
        batch_size=CONFIG.batch_size,
        max_epochs=epochs,
        callbacks=[LRScheduler("CosineAnnealingLR", T_max=epochs)],
        train_split=None,
        verbose=0,
    )
    labels = np.r_[task.source_y, np.full(len(target), -1)].astype(np.int64)
    with warnings.catch_warnings(action="ignore"):
        model.fit(np.r_[source, target], labels, sample_domain=np.where(labels < 0, -1, 1))
        return model.predict(test, sample_domain=np.full(len(test), -1))


def main(
    out: Path = Path("runs/skada"),
    half: str = "held-out",
    seeds: int = 3,
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    path = out / "scores.csv"
    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    done = {(row["task"], row["seed"], row["method"]) for row in rows}
    suite = Shifts(ptda.Preparation())
    for method, name, seed in itertools.product(PEERS, shift_tasks(half, CLOSED_SET), range(seeds)):
        if (name, seed, method) not in done:
            draw = suite.draw(name, 1, seed)
            task = ptda.Task(name, *draw.source(), draw.target(), draw.test_x, draw.test_y)
            recall = ptda.scores(task.test_y, predictions(method, task, seed))["mean_recall"]
            rows.append({"task": name, "seed": seed, "method": method, "mean_recall": recall})
            pd.DataFrame(rows).to_csv(path, index=False, float_format="%.6g")
    print(pd.DataFrame(rows).groupby("method")["mean_recall"].mean())


if __name__ == "__main__":
    typer.run(main)
