"""Galleries of any size, whose embeddings are random vectors. They show time and memory, not accuracy."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from samevoice import Speech, StoredRecording, load_model
from samevoice.audio import FRAME, RATE
from samevoice.gallery import blobs, schema
from samevoice.gallery.store import Store
from samevoice.gallery.transaction import Header

CLIP = Path(__file__).parent.parent / "examples" / "allison" / "en-enrol1.opus"
LANGUAGES = ("en", "es", "zh")
SPEAKERS = {"small": 30, "large": 3_000}  # with three recordings each


def synthetic(real, number, take=None):
    """A speaker's embedding or, with `take`, that of one of their recordings."""
    embedding = real.arrays["embedding"]
    vector = np.random.default_rng(number).standard_normal(embedding.shape, np.float32)
    if take is not None:
        vector += np.random.default_rng([number, take, 1]).standard_normal(embedding.shape, np.float32) / 2
    return replace(real, arrays=real.arrays | {"embedding": vector * embedding.std()})


def fill(location, model_name, speakers, *, recordings=0):
    """Each recording is a second of noise. With none, only voiceprints are stored."""
    model = load_model(model_name)
    real, store = model.represent(CLIP), Store(location)
    if store.exists():
        raise SystemExit(f"{store.label} already holds a gallery")
    with store.transaction(write=True, create=Header(model.name, model.fingerprint)) as transaction:
        names = [f"synthetic {number}" for number in range(speakers)]
        transaction.insert(schema.speakers, [{"name": name, "revision": 0} for name in names])
        voiceprints = []
        for number, name in enumerate(names):
            key, language = {"speaker": name, "fingerprint": model.fingerprint}, LANGUAGES[number % 3]
            takes = [synthetic(real, number, take) for take in range(recordings)]
            for id, take in enumerate(takes, 1 + number * recordings):
                pcm = np.random.default_rng(id).integers(-999, 999, RATE, np.int16)
                speech = Speech(pcm, np.ones(RATE // FRAME, bool), 1)
                digest = blobs.speech_digest(speech)
                stored = StoredRecording(id, name, language, 1.0, digest, digest, None, None)
                transaction.add_recording(stored, speech)
                row = key | {"digest": digest, "data": blobs.pack_representation(take)}
                transaction.insert(schema.representations, [row])
            voiceprint = model.voiceprint([(one, language) for one in takes or [synthetic(real, number)]])
            voiceprints.append(key | {"data": blobs.pack_voiceprint(voiceprint)})
        transaction.insert(schema.voiceprints, voiceprints)
