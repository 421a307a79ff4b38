"""Ten seeds under `jax.pmap`, from the pure `ptda.train`, beside the same seeds through `fit`.

On a CPU, set XLA_FLAGS=--xla_force_host_platform_device_count=5 to have several devices.
"""

import jax
import numpy as np
import typer

import ptda


def main(task: str = "digits-noise-closed", seeds: int = 10, steps: int = 40) -> None:
    """Rounding differs between the two compilations, and grows with the steps."""
    data, method = ptda.load_task("shifts", task), ptda.get_method("ptpai")
    arrays = data.source_x, data.source_y, data.target_x
    network = ptda.Network(method, ptda.Config(steps=steps), len(data.classes))
    pool, problem = ptda.pooled(*arrays, method.coefficients)

    def run(seed: jax.Array) -> jax.Array:
        learned, _ = ptda.train(network, pool, problem, jax.random.key(seed))
        return network.predict(learned, data.test_x).probabilities

    devices = jax.local_device_count()
    by_device = np.resize(np.arange(seeds), (devices, -(-seeds // devices)))
    mapped = np.concatenate(jax.pmap(lambda own: jax.lax.map(run, own))(by_device))[:seeds]
    fitted = ptda.fit(method, *arrays, seeds, steps=steps).details(data.test_x)
    print(f"{seeds} seeds on {devices} device(s)")
    print(f"Labels that agree with fit's: {(mapped.argmax(-1) == fitted.labels).mean():.4f}")
    print(f"Largest difference in a probability: {np.abs(mapped - fitted.probabilities).max():.1e}")


if __name__ == "__main__":
    typer.run(main)
