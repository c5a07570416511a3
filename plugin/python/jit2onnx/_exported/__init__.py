"""torch.export programs: making one of an eager model, and handing one to libjit2onnx."""
