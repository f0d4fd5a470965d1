"""A particle filter of the Dhaka cholera model that shares no code with the engine."""

import numpy as np
from scipy import stats

STEPS, DT = 20, 1 / 240


def loglik(rng, p, deaths, table, particles):
    """`p` has flat names, and `table` the covariates of `examples.dhaka.data`."""
    times = 1891 + DT * np.arange(STEPS * len(deaths))
    u = {name: np.interp(times, table["time"], table[name]) for name in table}
    beta, omega = (
        np.exp(sum(p[f"{name}{k}"] * u[f"seas_{k}"] for k in range(1, 7)))
        for name in ("logbeta", "logomega")
    )
    beta *= np.exp(p["beta_trend"] * u["trend"])
    shares = np.array([p[f"{name}_0"] for name in ("S", "I", "Y", "R1", "R2", "R3")])
    start = np.append(np.round(u["pop"][0] * shares / shares.sum()), 0)
    x, total, waning = np.tile(start[:, None], particles), 0, 3 * p["eps"]
    for month, seen in enumerate(deaths):
        x[-1], failed = 0, np.zeros(particles, bool)
        for i in range(STEPS * month, STEPS * (month + 1)):
            s, ill, y, r1, r2, r3, _ = x
            noise = p["sd_beta"] * rng.normal(size=particles) / DT**0.5
            new = (omega[i] + (beta[i] + noise) * (ill / u["pop"][i]) ** p["alpha"]) * s
            births = u["dpopdt"][i] + p["delta"] * u["pop"][i]
            flows = [
                births - new - p["delta"] * s + waning * r3 + p["rho"] * y,
                p["clin"] * new - (p["deltaI"] + p["delta"] + p["gamma"]) * ill,
                (1 - p["clin"]) * new - (p["delta"] + p["rho"]) * y,
                p["gamma"] * ill - (waning + p["delta"]) * r1,
                waning * r1 - (waning + p["delta"]) * r2,
                waning * r2 - (waning + p["delta"]) * r3,
                p["deltaI"] * ill,
            ]
            x = x + np.array(flows) * DT * ~failed
            failed |= (x < 0).any(axis=0)
            x = x.clip(min=0)
        weights = ~failed * stats.norm.pdf(seen, x[-1], p["tau"] * x[-1] + 1e-18) + 1e-18
        total += np.log(weights.mean())
        points = (rng.random() + np.arange(particles)) / particles * weights.sum()
        x = x[:, np.searchsorted(weights.cumsum(), points).clip(max=particles - 1)]
    return total
