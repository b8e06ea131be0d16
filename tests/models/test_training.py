import pickle

import numpy as np

from samevoice import read_manifest
from samevoice.models import training
from samevoice.systems.base import Options


def test_a_trained_fusion_pickles_and_is_calibrated_with_its_seed(examples):
    recordings = read_manifest(examples)
    model = training.train_model("gmm+gmm-ubm", recordings, Options(components=4, seed=7))
    assert pickle.loads(pickle.dumps(model)).fingerprint == model.fingerprint

    trained_on, held_out = training.hold_out(recordings, 7)
    system = training.system_class("gmm+gmm-ubm").train(trained_on, Options(components=4, seed=7))
    same, other = (training.calibrated("again", system, held_out, seed).calibration for seed in (7, 0))
    np.testing.assert_allclose(model.calibration.weights, same.weights, atol=1e-3)
    assert not np.allclose(model.calibration.weights, other.weights, atol=1e-3)


def test_systems_trained_together_are_those_trained_alone(examples):
    recordings, options = read_manifest(examples), Options(components=2, seed=3)
    together = training.train_models(["gmm", "gmm-ubm"], recordings, options)["gmm-ubm"]
    alone = training.calibrated("alone", together.system, training.hold_out(recordings, 3)[1], 3)
    np.testing.assert_allclose(together.calibration.weights, alone.calibration.weights, atol=1e-3)
