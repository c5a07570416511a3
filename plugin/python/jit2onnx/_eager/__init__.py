"""Makes a TorchScript module of an eager one by tracing, and finds what a trace cannot hold."""
