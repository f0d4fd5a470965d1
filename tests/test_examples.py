import numpy as np

from examples import neural, sir


def test_the_sir_example_brackets_the_truth(tmp_path):
    interval = sir.main(tmp_path)
    assert interval.lower < sir.TRUTH["beta"] < interval.upper
    assert not interval.caution
    assert len(list(tmp_path.glob("*.png"))) == 3


def test_the_network_learns_the_growth_rate():
    true, learnt = neural.main()
    # 300 years with noise of sd 0.3 pin the curve to about 0.05 at these sizes.
    np.testing.assert_allclose(learnt, true, atol=0.2)
