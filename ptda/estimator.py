"""ptda as a scikit-learn classifier."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from ptda.errors import InputError
from ptda.fitting import fit
from ptda.methods.base import UNKNOWN, Method
from ptda.recipes import get_method, get_recipe

_DOMAINS = {"sample_domain": True}
_SKADA = _DOMAINS | {"allow_source": True}


class Classifier(ClassifierMixin, BaseEstimator):
    """`fit` as a scikit-learn estimator, with skada's way of marking domains.

    Attributes:
        method, seeds, recipe, coefficients: as for `fit`.
        steps, batch_size, learning_rate, backbone, optimizer: as in `Config`; None is the recipe's.
        unknown: what `predict` gives where most seeds say unknown; by default -1 or "unknown".
        model_: the fitted `Model`. Its labels are positions in `classes_`.
    """

    __metadata_request__fit = _DOMAINS
    __metadata_request__predict = __metadata_request__predict_proba = _SKADA
    __metadata_request__score = _SKADA | {"sample_weight": True}

    def __init__(
        self,
        method: str | Method = "ptpai",
        *,
        seeds: int | Iterable[int] = 1,
        steps: int | None = None,
        batch_size: int | None = None,
        learning_rate: float | None = None,
        backbone: Any = None,
        optimizer: Any = None,
        recipe: str = "default",
        coefficients: Mapping[str, float] | None = None,
        unknown: Any = None,
    ) -> None:
        self.method, self.seeds, self.recipe, self.coefficients = (
            method,
            seeds,
            recipe,
            coefficients,
        )
        self.steps, self.batch_size, self.learning_rate = steps, batch_size, learning_rate
        self.backbone, self.optimizer, self.unknown = backbone, optimizer, unknown

    def fit(self, X: ArrayLike, y: Any, sample_domain: ArrayLike | None = None) -> "Classifier":
        """Rows whose `sample_domain` is below 0 are the target, and their `y` is never read.

        With one domain and no target there is nothing to align, so it trains on that alone.
        """
        if y is None:
            raise InputError("Classifier requires y to be passed, but the target y is None.")
        x, y = validate_data(self, X, allow_nd=True), column_or_1d(y, warn=True)
        domains = np.zeros(len(x), int) if sample_domain is None else np.asarray(sample_domain)
        if domains.shape != (len(x),) or len(y) != len(x) or domains.dtype.kind not in "iuf":
            raise InputError(
                f"Expected y and sample_domain to have one value for each of {len(x)} rows."
            )
        is_source = domains >= 0
        labels = (
            np.array(y[is_source].tolist())
            if y.dtype == object and not is_source.all()
            else y[is_source]
        )
        check_classification_targets(labels)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"The source has {len(self.classes_)} class; expected two or more.")
        sources = np.unique(domains[is_source], return_inverse=True)[1]
        alone = is_source.all() and not sources.any()
        names = "steps", "batch_size", "learning_rate", "backbone", "optimizer"
        self.model_ = fit(
            "source-only" if alone else self.method,
            x[is_source],
            numbers,
            x if alone else None if is_source.all() else x[~is_source],
            self.seeds,
            source_domains=sources,
            recipe=self.recipe,
            coefficients=None if alone else self.coefficients,
            **{name: getattr(self, name) for name in names},
        )
        return self

    def _votes(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """(n, classes) mean probabilities, and (n,) whether most seeds say unknown."""
        check_is_fitted(self)
        found = self.model_.details(validate_data(self, X, allow_nd=True, reset=False))
        sound = ~self.model_.diverged
        # A seed that says unknown may give no class any probability.
        sums = found.probabilities[sound, :, : len(self.classes_)].sum(0, dtype=float) + 1e-30
        return sums / sums.sum(1, keepdims=True), (found.labels[sound] == UNKNOWN).mean(0) > 0.5

    def predict_proba(
        self, X: ArrayLike, sample_domain: Any = None, allow_source: bool = True
    ) -> np.ndarray:
        """(n, classes), averaged over the seeds. The other arguments are for skada, and unused."""
        return self._votes(X)[0]

    def predict(
        self, X: ArrayLike, sample_domain: Any = None, allow_source: bool = True
    ) -> np.ndarray:
        """(n,) labels of the type that `fit` was given."""
        probabilities, is_new = self._votes(X)
        labels = self.classes_[probabilities.argmax(1)]
        if not is_new.any():
            return labels
        is_numeric = labels.dtype.kind in "iuf"
        unknown = self.unknown if self.unknown is not None else UNKNOWN if is_numeric else "unknown"
        if unknown in self.classes_.tolist():
            raise InputError(f"{unknown!r} is one of the classes. Set `unknown` to another value.")
        alike = is_numeric and not isinstance(unknown, str)
        return np.where(is_new, np.array(unknown, None if alike else object), labels)

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: Any = None,
        sample_domain: Any = None,
        allow_source: bool = True,
    ) -> float:
        """The accuracy."""
        return float(np.average(self.predict(X) == column_or_1d(y), weights=sample_weight))

    def _with_method(self, state: dict[str, Any], method: Any) -> dict[str, Any]:
        model = state["model_"]
        return state | {"model_": replace(model, network=replace(model.network, method=method))}

    def __getstate__(self) -> dict[str, Any]:
        """Our methods hold functions that cannot be copied to another process, so go by name."""
        state = super().__getstate__()
        if "model_" not in state:
            return state
        method = self.model_.network.method
        is_ours = get_recipe(self.model_.recipe).methods.get(method.name) is method
        return self._with_method(state, method.name) if is_ours else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if model := state.get("model_"):
            state = self._with_method(state, get_method(model.network.method, model.recipe))
        super().__setstate__(state)
