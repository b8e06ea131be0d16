"""Whisper's encoder and the first step of its decoder, which scores the languages, as an ONNX graph."""

import numpy as np
from onnx import TensorProto

from samevoice.arrays import Array, Arrays
from samevoice.encoders.graph import CONTRIB, Graph, Layer, Shape, Tensor
from samevoice.language.whisper.features import BINS

_LAYERS, _HEADS, _WIDTH = 4, 6, 384
_HEAD_WIDTH = _WIDTH // _HEADS
_START = 50_258  # the token that opens a transcript; those of the languages follow it
_LANGUAGES = 99


def build(weights: Arrays) -> bytes:
    """From the inputs of `features.network_inputs` to (1, languages) logits and a vector of cues.

    It is all float32: Whisper's activations have outliers, and in int8 its first choice is wrong more often.
    """
    graph = _Whisper(weights)
    sound, means = graph.encoded()
    state = graph.decoded(sound)
    cues = graph("Concat", *means[1:], graph("Squeeze", state, [0]), axis=0)
    shapes: dict[str, Shape] = {name: ["n"] for name in ("steps", "positions", "log_counts", "shares")}
    return graph.model(
        shapes | {"features": [1, BINS, "frames"]}, {"logits": graph.logits(state), "cues": cues}
    )


class _Whisper(Graph):
    def __init__(self, weights: Arrays) -> None:
        super().__init__()
        self._weights = {name.removeprefix("model."): array for name, array in weights.items()}
        self._tokens = self._weights["decoder.embed_tokens.weight"]

    def encoded(self) -> tuple[Tensor, list[Tensor]]:
        """The (positions, width) output, and the mean of each layer over the speech."""
        x, means = "features", []
        for stride in (1, 2):
            x = self("Conv", x, *self._layer(f"encoder.conv{stride}"), pads=[1, 1], strides=[stride])
            x = self("Gelu", x, domain=CONTRIB)
        table = self._weights["encoder.embed_positions.weight"]
        x = self("Transpose", self("Squeeze", x, [0]))
        x = self("Add", self._rows(x, "steps"), self._rows(table, "positions"))
        for number in range(_LAYERS):
            name = f"encoder.layers.{number}"
            x = self("Add", x, self._self_attention(self._norm(x, f"{name}.self_attn_layer_norm"), name))
            x = self("Add", x, self._feed_forward(x, name))
            means.append(self("MatMul", "shares", self("LayerNormalization", x, np.ones(_WIDTH))))
        return self._norm(x, "encoder.layer_norm"), means

    def decoded(self, sound: Tensor) -> Tensor:
        """The (1, width) state after the start token."""
        x = self("Add", self._tokens[_START], self._weights["decoder.embed_positions.weight"][:1])
        for number in range(_LAYERS):
            name = f"decoder.layers.{number}"
            # The only token attends to itself alone.
            value, out = (self._layer(f"{name}.self_attn.{part}_proj") for part in ("v", "out"))
            own = out[0] @ value[0], out[0] @ value[1] + out[1]
            x = self("Add", x, self.linear(self._norm(x, f"{name}.self_attn_layer_norm"), own))
            asking = self._norm(x, f"{name}.encoder_attn_layer_norm")
            x = self("Add", x, self._cross_attention(asking, sound, f"{name}.encoder_attn"))
            x = self("Add", x, self._feed_forward(x, name))
        return self._norm(x, "decoder.layer_norm")

    def logits(self, state: Tensor) -> Tensor:
        return self("MatMul", state, self._tokens[_START + 1 :][:_LANGUAGES].T)

    def _self_attention(self, x: Tensor, block: str) -> Tensor:
        def heads(part: str, order: list[int]) -> Tensor:
            projected = self._linear(x, f"{block}.self_attn.{part}_proj")
            return self("Transpose", self("Reshape", projected, [-1, _HEADS, _HEAD_WIDTH]), perm=order)

        shares = self._attention(self("MatMul", heads("q", [1, 0, 2]), heads("k", [1, 2, 0])))
        mixed = self("Transpose", self("MatMul", shares, heads("v", [1, 0, 2])), perm=[1, 0, 2])
        return self._linear(self("Reshape", mixed, [-1, _WIDTH]), f"{block}.self_attn.out_proj")

    def _cross_attention(self, x: Tensor, sound: Tensor, name: str) -> Tensor:
        """With one query, it is far cheaper to project the query and the result than keys and values."""
        by_head = _HEADS, _HEAD_WIDTH, _WIDTH
        key, value = (self._layer(f"{name}.{part}_proj") for part in "kv")
        query = self("Reshape", self._linear(x, f"{name}.q_proj"), [_HEADS, 1, _HEAD_WIDTH])
        query = self("Squeeze", self("MatMul", query, key[0].reshape(by_head)), [1])
        mixed = self("MatMul", self._attention(self("Gemm", query, sound, transB=1)), sound)
        values = self("MatMul", self("Unsqueeze", mixed, [1]), value[0].reshape(by_head).swapaxes(1, 2))
        return self._linear(self("Add", self("Reshape", values, [1, _WIDTH]), value[1]), f"{name}.out_proj")

    def _attention(self, scores: Tensor) -> Tensor:
        return self("Softmax", self("Add", scores, "log_counts"))

    def _feed_forward(self, x: Tensor, block: str) -> Tensor:
        inner = self._linear(self._norm(x, f"{block}.final_layer_norm"), f"{block}.fc1")
        return self._linear(self("Gelu", inner, domain=CONTRIB), f"{block}.fc2")

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return self.linear(x, self._layer(name))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        return self("LayerNormalization", x, *self._layer(name))

    def _rows(self, table: Tensor | Array, numbers: Tensor) -> Tensor:
        return self("Gather", table, self("Cast", numbers, to=TensorProto.INT64))

    def _layer(self, name: str) -> Layer:
        """Keys have no bias. Queries take the scale of attention."""
        weight = self._weights[f"{name}.weight"]
        bias = self._weights.get(f"{name}.bias", np.zeros(len(weight), np.float32))
        scale = _HEAD_WIDTH**-0.5 if name.endswith("q_proj") else 1
        return weight * scale, bias * scale
