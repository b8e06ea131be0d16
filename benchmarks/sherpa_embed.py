"""The peer of `samevoice embed`, on one thread: python sherpa_embed.py MODEL.onnx OUTPUT.npz FILE..."""

import sys

import numpy as np
import sherpa_onnx
import soundfile


def extractor(model, threads):
    return sherpa_onnx.SpeakerEmbeddingExtractor(
        sherpa_onnx.SpeakerEmbeddingExtractorConfig(str(model), threads)
    )


def embed(network, path):
    samples, rate = soundfile.read(path, dtype="float32")
    stream = network.create_stream()
    stream.accept_waveform(rate, samples)
    stream.input_finished()
    return network.compute(stream)


if __name__ == "__main__":
    model, output, *paths = sys.argv[1:]
    network = extractor(model, 1)
    np.savez(output, paths=paths, embeddings=np.array([embed(network, path) for path in paths], np.float32))
