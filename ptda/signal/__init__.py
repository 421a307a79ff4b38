"""Bearing kinematics, fault simulation, tachometers, angular resampling and spectra."""
