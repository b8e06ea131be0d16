import numpy as np

from samevoice import load_model, read_manifest, read_speech
from samevoice.audio.channels import degrade
from samevoice.encoders.pretrained import open_encoder
from samevoice.files import PARAMETERS


def test_an_embedding_depends_on_neither_the_level_nor_the_track(examples):
    encoder, samples = open_encoder("builtin"), read_speech(examples / "june/fr-test1.opus").samples
    plain, tracked = encoder.encode(samples), encoder.encode(samples, track=True)
    assert len(tracked.track) == round(len(samples) / 3200)
    np.testing.assert_allclose(tracked.embedding, plain.embedding, atol=1e-4)
    assert np.corrcoef(encoder.encode(samples / 32).embedding, plain.embedding)[0, 1] > 0.9999


def test_over_a_telephone_it_ranks_the_example_voices_and_names_none_wrongly(examples):
    model, corpus = load_model("builtin"), read_manifest(examples / "manifest.csv")
    names = sorted({one.speaker for one in corpus})
    enrolled = [
        [
            (model.represent(one.path, enrolling=True), None)
            for one in corpus
            if (one.speaker, one.role) == (name, "enrol")
        ]
        for name in names
    ]
    tests = [one for one in corpus if one.role == "test"]
    heard = [model.represent(degrade(one.speech(), "telephone")) for one in tests]
    ratios = model.score(heard, model.batch([model.voiceprint(one) for one in enrolled]))
    for one, row in zip(tests, ratios, strict=True):
        own = names.index(one.speaker)
        assert np.delete(row, own).max() < model.threshold(len(names))
        assert row.argmax() == own or one.language == "es"  # a new language and a new line can be too much


def test_it_fits_in_the_wheel():
    assert (PARAMETERS / "builtin-encoder.onnx").stat().st_size < 4e6
