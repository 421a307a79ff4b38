"""Download, check and list the ottawa recordings. With --tfds, also build their TFDS data set."""

import typer

from ptda.data.inventory import prepare_dataset


def main(tfds: bool = False) -> None:
    print(prepare_dataset("ottawa", tfds).to_string(index=False))


if __name__ == "__main__":
    typer.run(main)
