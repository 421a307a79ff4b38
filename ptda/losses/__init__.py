"""Pure array functions: kernels, discrepancies, weights, mixup and gradient reversal."""
