"""TensorFlow Datasets builders, which need the `tfds` extra but not TensorFlow.

Importing this module registers `ptda_cwru`, `ptda_hit_sm`, `ptda_uestc`, `ptda_jnu`,
`ptda_sq_gearbox`, `ptda_phm2009` and `ptda_ottawa`.
Each has one split, `recordings`, of whole recordings.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from ptda.data.download import catalogue, data_folder, fetch
from ptda.data.public import read_entry
from ptda.io.recording import Recording
from ptda.storage.files import sha256


class _Builder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    VERSION = tfds.core.Version("1.0.0")
    dataset: str
    channels = 1

    def __init__(self, *, file_format: str | None = None, **options: Any) -> None:
        # The default format, TFRecord, needs TensorFlow, and ArrayRecord needs Linux.
        super().__init__(file_format=file_format or "parquet", **options)

    def _info(self) -> Any:
        features, packed = tfds.features, tfds.features.Encoding.BYTES
        fields = {
            "signal": features.Tensor(
                shape=(None, self.channels), dtype=np.float32, encoding=packed
            ),
            "revolutions": features.Tensor(shape=(None,), dtype=np.float64, encoding=packed),
            "sample_rate": features.Tensor(shape=(), dtype=np.float64, encoding=packed),
            "label": features.Text(),
            "name": features.Text(),
            "sha256": features.Text(),
        }
        return tfds.core.DatasetInfo(
            builder=self,
            description=f"The {self.dataset} vibration recordings, with their shaft angles.",
            features=features.FeaturesDict(fields),
            disable_shuffling=True,
        )

    def _split_generators(self, dl_manager: Any) -> dict[str, Any]:
        return {"recordings": self._generate_examples()}

    def _generate_examples(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, entry in enumerate(catalogue(self.dataset)):
            yield number, vars(read_entry(entry)) | {"sha256": sha256(fetch(entry))}


class PtdaCwru(_Builder):
    dataset = "cwru"


class PtdaHitSm(_Builder):
    dataset = "hit_sm"


class PtdaUestc(_Builder):
    dataset = "uestc"


class PtdaJnu(_Builder):
    dataset = "jnu"


class PtdaSqGearbox(_Builder):
    dataset = "sq_gearbox"


class PtdaPhm2009(_Builder):
    dataset = "phm2009"
    channels = 2


class PtdaOttawa(_Builder):
    dataset = "ottawa"


def data_source(dataset: str) -> Any:
    """`tfds.data_source` for one data set, built under `tfds/` in the data folder if need be."""
    return tfds.data_source(f"ptda_{dataset}", split="recordings", data_dir=data_folder() / "tfds")


def _text(value: str | bytes) -> str:
    return value.decode() if isinstance(value, bytes) else value


def recordings(dataset: str) -> Iterator[Recording]:
    """The recordings of a built data set."""
    for row in data_source(dataset):
        rate, label, name = float(row["sample_rate"]), _text(row["label"]), _text(row["name"])
        yield Recording(row["signal"], rate, row["revolutions"], label, name)


def checksums(dataset: str) -> dict[str, str]:
    """The SHA-256 of each file that the data set was built from."""
    return {_text(row["name"]): _text(row["sha256"]) for row in data_source(dataset)}
