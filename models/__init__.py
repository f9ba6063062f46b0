"""Networks, training, calibration and runtimes: arrays in, arrays out."""
