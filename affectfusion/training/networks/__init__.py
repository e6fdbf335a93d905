"""Fine-tuning and ONNX export of the face and voice networks. No other package imports torch."""
