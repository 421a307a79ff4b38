"""The `paper` recipe's PTPAI and ASY-WLB steps in plain PyTorch, for speed.py to compare with."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ptda.networks.backbone import ARCHITECTURES

BANDWIDTHS = (0.001, 0.01, 1.0, 10.0, 100.0)


class Reverse(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x: Tensor, scale: Tensor) -> Tensor:
        ctx.save_for_backward(scale)
        return x.view_as(x)

    @staticmethod
    def backward(ctx, gradient: Tensor) -> tuple[Tensor, None]:
        return -ctx.saved_tensors[0] * gradient, None


def perceptron(inputs: int, hidden: tuple[int, ...], outputs: int) -> nn.Sequential:
    layers = []
    for before, after in zip((inputs, *hidden), hidden):
        layers += [nn.Linear(before, after), nn.ReLU(), nn.Dropout()]
    return nn.Sequential(*layers, nn.Linear(hidden[-1], outputs))


def distances(x: Tensor) -> Tensor:
    norms = (x * x).sum(1)
    squared = (norms[:, None] + norms[None] - 2 * x @ x.T).clamp(min=0)
    return squared * (1 - torch.eye(len(x), device=x.device))


def domain_loss(logits: Tensor, u: Tensor | float = 1.0, v: Tensor | float = 1.0) -> Tensor:
    source, target = logits.flatten().chunk(2)
    return (u * F.softplus(-source)).mean() + (v * F.softplus(target)).mean()


class Twin(nn.Module):
    """The backbone and heads of one method."""

    def __init__(self, name: str, length: int, classes: int) -> None:
        super().__init__()
        self.shape, self.classes = ARCHITECTURES[name], classes
        activation = nn.PReLU if self.shape.prelu else nn.ReLU
        layers, channels = [], 1
        for width, stride, features, pool in self.shape.blocks:
            outputs = math.ceil(length / stride)
            padding = max((outputs - 1) * stride + width - length, 0)
            layers += [
                nn.ZeroPad1d((padding // 2, padding - padding // 2)),
                nn.Conv1d(channels, features, width, stride, bias=False),
                nn.BatchNorm1d(features),
                activation(),
                nn.MaxPool1d(2) if pool else nn.Identity(),
            ]
            length, channels = outputs // (1 + pool), features
        cells = self.shape.cells
        self.trunk = nn.Sequential(
            *layers, nn.MaxPool1d(length // cells) if cells else nn.AdaptiveAvgPool1d(1)
        )
        first, second = self.shape.neck
        self.hidden = nn.Sequential(nn.Linear(channels * (cells or 1), first), activation())
        self.embedding = nn.Sequential(nn.Dropout(), nn.Linear(first, second), nn.ReLU())
        last = nn.Identity() if self.shape.normalised else nn.Dropout()
        self.classifier = nn.Sequential(last, nn.Linear(second, classes))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        hidden = self.hidden(self.trunk(x).transpose(1, 2).flatten(1))
        z = self.embedding(hidden)
        return hidden, z, self.classifier(2 * F.normalize(z) if self.shape.normalised else z)

    def pairs(self, params: dict) -> list[tuple[Tensor, np.ndarray]]:
        """Each parameter, with the matching array of a ptda tree in PyTorch's layout."""
        backbone, pairs = params["backbone"], []

        def dense(layer: nn.Linear, tree: dict) -> None:
            pairs.extend([(layer.weight, tree["kernel"].T), (layer.bias, tree["bias"])])

        for n in range(len(self.shape.blocks)):
            _, convolution, norm, activation, _ = self.trunk[5 * n : 5 * n + 5]
            pairs.append((convolution.weight, backbone[f"kernel_{n}"].T))
            pairs.append((norm.weight, backbone[f"norm_{n}"]["scale"][:, 0]))
            pairs.append((norm.bias, backbone[f"norm_{n}"]["bias"][:, 0]))
            pairs += [(p, backbone[f"slope_{n}"][None]) for p in activation.parameters()]
        pairs += [(p, backbone["slope_hidden"][None]) for p in self.hidden[1].parameters()]
        dense(self.hidden[0], backbone["hidden"])
        dense(self.embedding[1], backbone["embedding"])
        dense(self.classifier[1], backbone["classifier"])
        for name in set(params) - {"backbone"}:
            for layer, key in zip(getattr(self, name)[::3], ("dense_0", "dense_1", "output")):
                dense(layer, params[name][key])
        return pairs


class Ptpai(Twin):
    def __init__(self, length: int, classes: int) -> None:
        super().__init__("ptpai", length, classes)
        self.auxiliary = perceptron(128, self.shape.head, classes)
        self.discriminator = perceptron(128 * classes, self.shape.head, 1)
        self.register_buffer("class_weights", torch.ones(classes))
        self.register_buffer("counts", torch.ones(classes))

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(
            self.parameters(), 0.002, fused=True, capturable=self.counts.is_cuda
        )

    @torch.no_grad()
    def refresh(self, target: Tensor) -> None:
        self.eval()
        p = torch.cat([self(chunk)[2] for chunk in target.split(256)]).softmax(1)
        self.class_weights.copy_(p.mean(0) / p.mean(0).max())
        self.counts.copy_(F.one_hot(p.argmax(1), self.classes).sum(0) + 1)
        self.train()

    def loss(self, x: Tensor, y: Tensor, shares: Tensor, progress: Tensor) -> Tensor:
        n = len(y)
        hidden, z, logits = self(x)
        p = logits.softmax(1).detach()
        total = (
            F.cross_entropy(logits[:n], y, reduction="none") * self.class_weights[y].clamp(min=0.5)
        ).mean()

        leaky = F.pad(self.auxiliary(z.detach()), (0, 1), value=math.log(self.classes)).softmax(1)
        g, leak = leaky[:n, :-1], leaky[:, -1]
        total += F.binary_cross_entropy(g, F.one_hot(y, self.classes).float(), reduction="sum") / n
        total += -g.sum(1).log().mean() - leak[n:].log().mean()
        u, v = ((1 + leak[:n]) / (1 + leak[:n]).mean()).detach(), p[n:].amax(1)

        signed = torch.cat([u / u.sum(), -v / v.sum()])
        for features in (hidden, z):
            squared = distances(features)
            kernel = sum(torch.exp(-squared / (2 * sigma**2)) for sigma in BANDWIDTHS)
            total += 0.05 * signed @ kernel**2 @ signed

        own = self.counts[p[n:].argmax(1)]
        ratio, larger = own / own.roll(-1), torch.maximum(shares, 1 - shares)
        tilted = torch.where(ratio <= 0.5, larger, torch.where(ratio >= 2, 1 - larger, shares))
        z = torch.cat([z, torch.lerp(z[n:].roll(-1, 0), z[n:], shares[:, None])])
        p = torch.cat([p, torch.lerp(p[n:].roll(-1, 0), p[n:], tilted[:, None])])
        outer = p[:, :, None] * Reverse.apply(z, torch.ones_like(progress))[:, None]
        judged = self.discriminator(outer.flatten(1))
        return total + domain_loss(judged[: 2 * n], u, v) + F.softplus(judged[2 * n :]).mean()


def normalised(weights: Tensor) -> Tensor:
    shifted = weights - weights.min()
    return torch.where(shifted.mean() > 1e-8, shifted / shifted.mean().clamp(min=1e-8), 1)


class AsyWlb(Twin):
    def __init__(self, length: int, classes: int) -> None:
        super().__init__("asy-wlb", length, classes)
        self.similarity = perceptron(256, self.shape.head, 1)
        self.discriminator = perceptron(256, self.shape.head, 1)
        self.register_buffer("margins", torch.zeros(classes))
        self.register_buffer("updates", torch.zeros(()))
        self.register_buffer("threshold", torch.zeros(()))
        self.register_buffer("known", torch.arange(64) % 2 == 0)

    def optimizer(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), 0.03, 0.9, weight_decay=1e-5, fused=True)

    def refresh(self, target: Tensor) -> None:
        """Left out, in PyTorch's favour: half of each batch of 64 counts as known."""

    def entropy(self, logits: Tensor) -> Tensor:
        return -(logits.softmax(1) * logits.log_softmax(1)).sum(1) / math.log(self.classes)

    def wcdd(self, z: Tensor, a: Tensor, b: Tensor) -> Tensor:
        squared = distances(2 * F.normalize(z))
        mean = (squared.sum().detach() / (len(z) * (len(z) - 1))).clamp(min=1e-5)
        kernel = sum(torch.exp(-squared / (2**q * mean)) for q in range(-2, 3)) / 5
        weights = torch.block_diag(*(w / w.sum(0).clamp(min=1e-12) for w in (a, b)))
        products, c = weights.T @ kernel @ weights, self.classes
        own = products.diagonal()
        pairs = own[:c, None] + own[None, c:] - 2 * products[:c, c:]
        active = (((a > 0).sum(0) >= 2) & ((b > 0).sum(0) >= 2)).float()
        across = active[:, None] * active[None] - active.diag()
        within = (pairs.diagonal() * active).sum() / active.sum().clamp(min=1)
        return within - (pairs * across).sum() / across.sum().clamp(min=1)

    def loss(self, x: Tensor, y: Tensor, shares: Tensor, progress: Tensor) -> Tensor:
        n = len(y)
        _, z, logits = self(x)
        z = 2 * F.normalize(z)
        judged = self.similarity(z.detach())
        with torch.no_grad():
            d, p = judged.flatten().sigmoid(), logits[n:].softmax(1)
            raw, guesses = d[n:] - self.entropy(logits[n:]), F.one_hot(p.argmax(1), self.classes)
            u = (
                normalised(self.entropy(logits[:n] / 10) - d[:n]) + normalised(self.margins[y])
            ) / 2
            v = (normalised(raw) + normalised(p.amax(1))) / 2 * self.known
            ready = ((logits[:n].argmax(1) == y).float().mean() > 0.6).float()
            top = p.topk(2).values
            margins = (top[:, 0] - top[:, 1]) @ guesses.float() / (guesses.sum(0) + 1e-6)
            self.margins += ready * (margins - self.margins) / (self.updates + 1)
            self.updates += ready
        ramp = torch.tanh(5 * progress)
        reversed_z = Reverse.apply(z, ramp)
        a, b = F.one_hot(y, self.classes) * u[:, None], guesses * v[:, None]
        aligned = domain_loss(self.discriminator(reversed_z), u, v) + ramp * self.wcdd(z, a, b)
        return F.cross_entropy(logits[:n], y) + domain_loss(judged) + ready * aligned
