import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto
from scipy.signal import correlate

from samevoice.encoders.quantised import ByteGraph, Bytes, Grid
from samevoice.encoders.rounding import round_weights

CHANNELS = 32
RANGES = np.geomspace(0.1, 30, CHANNELS)  # too far apart for one scale


def statistics():
    moments = np.tile([RANGES / 2, RANGES / 12**0.5], 9)
    return {
        "x.moments": moments,
        "x.loadings": np.zeros((1, 9 * CHANNELS)),
        "y.range": np.array([0 * RANGES, 2 * RANGES]),
    }


def on_grid(graph, name, grid):
    return Bytes(
        graph("QuantizeLinear", graph("Add", graph("Div", name, grid.step), grid.zero), 1.0), grid, "x"
    )


def values_of(graph, result, inputs):
    outputs = {"y": graph("Cast", result.tensor, to=TensorProto.FLOAT)}
    model = graph.model({name: value.shape for name, value in inputs.items()}, outputs)
    (found,) = onnxruntime.InferenceSession(model).run(
        None, {name: value.astype("f") for name, value in inputs.items()}
    )
    return (found - result.grid.zero) * result.grid.step


@pytest.mark.parametrize("kernel", [(1, 1), (3, 3)])
def test_convolution_is_right_in_every_channel(kernel):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 0.7, (1, 9, 7, CHANNELS)) * RANGES  # up to here, no processor can overflow
    weight = (
        rng.normal(0, 0.1 / kernel[0], (CHANNELS, CHANNELS, *kernel))
        * np.outer(RANGES, 1 / RANGES)[..., None, None]
    )
    graph = ByteGraph(statistics())
    result = graph.rectified(
        on_grid(graph, "x", Grid.spanning(0 * RANGES, RANGES)), (weight, RANGES / 2), "y"
    )
    padded = np.pad(x[0], [(kernel[0] // 2,) * 2] * 2 + [(0, 0)])
    exact = np.dstack([correlate(padded, np.moveaxis(one, 0, -1), "valid") for one in weight]) + RANGES / 2
    assert (np.abs(values_of(graph, result, {"x": x}) - exact.clip(0)) < 0.02 * RANGES).all()


def test_sum_of_tensors_on_unrelated_grids():
    rng = np.random.default_rng(1)
    reach = RANGES * rng.uniform(0.05, 1.2, CHANNELS)
    left, right = rng.uniform(-1, 0.8, (1, 5, 4, CHANNELS)) * reach, rng.random((1, 5, 4, CHANNELS)) * RANGES
    graph, theirs = ByteGraph(statistics()), Grid.spanning(0 * RANGES, RANGES)
    ours = Grid.spanning(-reach, 0.8 * reach).commensurate_with(theirs)
    result = graph.rectified_sum(on_grid(graph, "left", ours), on_grid(graph, "right", theirs), "y")
    error = values_of(graph, result, {"left": left, "right": right}) - (left + right).clip(0)
    assert (np.abs(error) <= (ours.step + theirs.step + result.grid.step) / 2).all()


def test_grids_around_one_zero_cover_their_ranges():
    low = -RANGES * np.random.default_rng(2).random(CHANNELS)
    grid = Grid.around_one_zero(low, RANGES)
    assert (grid.zero == grid.shared_zero).all()
    assert (-grid.zero * grid.step <= low).all() and ((255 - grid.zero) * grid.step >= RANGES).all()


def test_rounding_uses_correlation_to_cancel_its_errors():
    rng = np.random.default_rng(3)
    weight, factors = rng.normal(size=(16, 128)), rng.normal(size=(4, 128))
    covariance = factors.T @ factors + 0.1 * np.eye(128)

    def output_error(assumed):
        integers, steps = round_weights(weight, assumed)
        error = weight - integers * steps[:, None]
        return np.trace(error @ covariance @ error.T)

    assert output_error(covariance) < output_error(np.eye(128)) / 4
    integers, steps = round_weights(weight, np.eye(128))
    np.testing.assert_array_equal(integers, np.rint(weight / steps[:, None]))


def test_neighbouring_weights_leave_room_in_16_bits():
    integers, _ = round_weights(np.array([[1.0, 1.0, 0.1, 0], [1.0, -1.0, 0.1, 0]]), np.eye(4))
    assert integers[:, :2].tolist() == [[90, 90], [127, -127]]
