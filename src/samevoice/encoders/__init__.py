"""Neural speaker embeddings on ONNX Runtime."""
