"""Tests a NumPy port of AttentionUpdate. Run it with pytest."""

import numpy as np

import npuref


def attention_update(lse, go, update_type, sp=None):
    lse = np.where(np.isposinf(lse), -np.inf, lse)
    with np.errstate(all="ignore"):
        top = lse.max(axis=0)
        lse_m = top + np.log(np.exp(lse - top).sum(axis=0))
        output = (np.exp(lse - lse_m)[..., None] * np.asarray(go, np.float32)).sum(axis=0)
        return output.astype(go[0].dtype), lse_m


def test_generated_cases():
    npuref.check_port("AttentionUpdate", attention_update, cases=100)


def test_one_case():
    random = np.random.default_rng(0)
    lse, go = random.standard_normal((4, 8), np.float32), random.standard_normal((4, 8, 64), np.float32)
    assert npuref.compare("AttentionUpdate", attention_update(lse, go, 1), lse, go, update_type=1)
