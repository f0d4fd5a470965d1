"""Is `bayes.nested`'s evidence right, and its stated error the size of its scatter over seeds?

python benchmarks/evidence_error.py [SEEDS]

Every model has a closed form: a regression with correlated coefficients; Poisson rates, whose
posteriors are skewed; and two distant modes, which the importance sampler's one bump fits badly.
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from scipy import stats

from maunder import bayes, pomp


def regression(x, y):
    beta = numpyro.sample("beta", dist.Normal().expand(x.shape[1:]))
    numpyro.sample("y", dist.Normal(x @ beta), obs=y)


def rates(counts):
    rate = numpyro.sample("rate", dist.Exponential(0.1).expand(counts.shape))
    numpyro.sample("counts", dist.Poisson(rate), obs=counts)


def two_modes(centre):
    x = numpyro.sample("x", dist.Normal().expand(centre.shape))
    numpyro.factor(
        "y", jnp.logaddexp(*(dist.Normal(side * centre, 0.1).log_prob(x).sum() for side in (-1, 1)))
    )


generator = np.random.default_rng(0)
x = generator.normal(size=(30, 6)) + generator.normal(size=(30, 1))
y = x @ generator.normal(size=6) + generator.normal(size=30)
counts, centre = np.arange(12) % 4, np.full(4, 0.7)
CASES = {
    "regression, 6": (
        regression,
        (x, y),
        stats.multivariate_normal(cov=x @ x.T + np.eye(30)).logpdf(y),
    ),
    "rates, 12": (rates, (counts,), stats.nbinom(1, 0.1 / 1.1).logpmf(counts).sum()),
    "two modes, 4": (
        two_modes,
        (centre,),
        np.log(2) + stats.norm(0, np.sqrt(1.01)).logpdf(centre).sum(),
    ),
}
ESTIMATES = {
    "refined": ("log_evidence", "log_evidence_se"),
    "unrefined": ("unrefined_log_evidence", "unrefined_se"),
}

pomp.use_all_cores()
seeds = int((sys.argv[1:] or [100])[0])
print("model, parameters  estimate       mean error  scatter  stated  within 2 stated")
for case, (model, arguments, exact) in CASES.items():
    runs = [
        bayes.nested(jax.random.key(seed), model, *arguments, live=512, extra_groups=()).attrs
        for seed in range(seeds)
    ]
    for estimate, names in ESTIMATES.items():
        value, stated = np.array([[run[name] for run in runs] for name in names])
        error = value - exact
        print(
            f"{case:17}  {estimate:9}  {error.mean():+.3f} ± {stats.sem(error):.3f}  "
            f"{error.std(ddof=1):7.3f}  {np.sqrt(np.mean(stated**2)):6.3f}  "
            f"{np.mean(abs(error) < 2 * stated):15.0%}"
        )
