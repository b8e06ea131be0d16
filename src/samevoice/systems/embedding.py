"""What the systems that represent a recording by one vector of fixed length add to `System`."""

from abc import abstractmethod
from typing import Any

import numpy as np

from samevoice.arrays import Array, Arrays
from samevoice.errors import ModelError
from samevoice.systems.base import Stack, System

NO_SUMMARY = np.zeros(0, np.float32)


class EmbeddingSystem(System[Stack]):
    @property
    @abstractmethod
    def dimensions(self) -> int: ...

    @staticmethod
    def packed(embedding: Array, seconds: float, bandwidth: float, summary: Array = NO_SUMMARY) -> Arrays:
        """A represented recording. `summary` holds an encoder's inner layers, which tell languages apart."""
        arrays = {"embedding": embedding, "seconds": np.array(seconds), "bandwidth": np.array(bandwidth)}
        return arrays | ({"summary": summary} if len(summary) else {})

    @staticmethod
    def embedding(recording: Arrays) -> Array:
        return recording["embedding"]

    @staticmethod
    def summary(recording: Arrays) -> Array:
        return recording.get("summary", NO_SUMMARY)

    def language_cues(self, recording: Arrays) -> Array:
        return recording.get("summary", recording["embedding"])


def embedding_system(system: System[Any]) -> EmbeddingSystem[Any]:
    if not isinstance(system, EmbeddingSystem):
        raise ModelError(
            f"the system {system.name} has no vector of fixed length; use a neural or ivector model"
        )
    return system
