"""The engine for partially observed Markov process models."""

from maunder.pomp._devices import use_all_cores
from maunder.pomp._kalman import (
    KalmanFilterResult,
    KalmanSmootherResult,
    LinearGaussian,
    kalman_filter,
    kalman_smoother,
)

__all__ = [
    "KalmanFilterResult",
    "KalmanSmootherResult",
    "LinearGaussian",
    "kalman_filter",
    "kalman_smoother",
    "use_all_cores",
]
