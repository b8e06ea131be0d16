"""The bilingual paper's two methods, carried onto embeddings, so that the ablation can judge them."""

from dataclasses import replace
from functools import cache

import numpy as np
import onnx
import onnxruntime

from samevoice.audio import Speech
from samevoice.audio.fbank import fbank
from samevoice.encoders.campplus import checkpoint, float32, network
from samevoice.encoders.pretrained import PRETRAINED
from samevoice.learning.whitening import unit_length
from samevoice.models.development import Development
from samevoice.models.model import Model

CHECKPOINT = PRETRAINED["campplus"].download


def lid_norm_scores(model: Model, gallery: Development, languages: list[str]) -> np.ndarray:
    """A voiceprint for each language, with the scores weighted by the test's language posterior."""
    columns = [model.identifier.classes.tolist().index(language) for language in languages]
    weights = np.array([model.identified(test.representation).languages[columns] for test in gallery.tests])
    weights /= weights.sum(axis=1, keepdims=True)
    scores = 0
    for language, weight in zip(languages, weights.T, strict=True):
        enrolments = [[one for one in own if one.language == language] for own in gallery.enrolments]
        scores += weight[:, None] * replace(gallery, enrolments=enrolments).trials(model).scores
    return scores


def pr_norm_embeddings(speech: Speech, language_directions: np.ndarray) -> dict[str, np.ndarray]:
    """The embedding under each weighting of the network's last frames."""
    session, (projection, bias) = _network()
    features = fbank(speech.samples)
    frames = session.run(["frames"], {"features": (features - features.mean(axis=0))[None]})[0][0].T
    projection = projection.reshape(len(bias), -1)

    def pooled(weights: np.ndarray) -> np.ndarray:
        weights = weights / weights.sum()
        mean = weights @ frames
        deviation = np.sqrt(weights @ (frames - mean) ** 2 / (1 - weights @ weights))
        return projection @ np.concatenate([mean, deviation]) + bias

    # The paper favours phones that the languages share: here, frames that pull little toward a language.
    pulls = unit_length((frames - frames.mean(axis=0)) @ projection[:, : frames.shape[1]].T)
    marked = ((pulls @ language_directions) ** 2).sum(axis=1)
    return {
        "equal": pooled(np.ones(len(frames))),
        "speech": pooled(0.1 + speech.active[::2][: len(frames)]),
        "shared": pooled(np.exp(-marked / marked.mean())),
    }


@cache
def _network():
    layers = network.fold(checkpoint.read_checkpoint(CHECKPOINT, CHECKPOINT.path))
    model = onnx.load_from_string(float32.build(layers, with_taps=True))
    last = [node for node in model.graph.node if node.op_type == "Relu"][-1]
    model.graph.node.append(onnx.helper.make_node("Identity", last.output, ["frames"]))
    model.graph.output.append(onnx.helper.make_tensor_value_info("frames", onnx.TensorProto.FLOAT, None))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options), layers.embedding
