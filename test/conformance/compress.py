#!/usr/bin/env python
"""Size, speed and error of compressed exports of pretrained models, against the float32 file.

Each row is also made by a float32 export followed by ONNX Runtime's tools. Times are CPU time on
one thread; a speed is the best of several turns. `peak` is the command's memory, on a trace.
With --fusions, it times SmolLM2 at opset 23 against opset 18 instead.
"""

from __future__ import annotations

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
sys.dont_write_bytecode = True
warnings.simplefilter("ignore")
logging.disable(logging.WARNING)

import jit2onnx  # noqa: E402
import numpy as np  # noqa: E402
import onnx  # noqa: E402
import torch  # noqa: E402
import transformers  # noqa: E402
from onnxruntime import quantization  # noqa: E402
from onnxruntime.transformers import float16, onnx_model  # noqa: E402
from runtimes import open_session  # noqa: E402
from speed import MEASURE  # noqa: E402
from zoo import Named  # noqa: E402

ENCODER, DECODER = "sentence-transformers/all-MiniLM-L6-v2", "HuggingFaceTB/SmolLM2-135M-Instruct"
ARGUMENTS = {"input_names": ["ids"], "dynamic_axes": {"ids": [1]}, "opset_version": 21}
TEXT = (
    "The harbour was quiet when the first boats came back. The crews sorted the catch on the "
    "quay, and the buyers walked between the crates with their notebooks. Prices had fallen since"
    " spring, because the larger ports further south now landed the same fish a day earlier. The "
    "council had promised a new cold store, but the money went to the road instead. By noon the "
    "market was over, the stones had been washed, and the gulls had the place to themselves. In "
    "the evening the skippers met in the hall to decide whether they would sell together next "
    "season, and after three hours of argument they agreed to try it for one year and then to "
    "vote again."
)


def cosine_distance(got: np.ndarray, want: np.ndarray) -> float:
    a, b = got[0].mean(0), want[0].mean(0)
    return 1 - float(a @ b / np.linalg.norm(a) / np.linalg.norm(b))


def divergence(got: np.ndarray, want: np.ndarray) -> float:
    """The mean Kullback-Leibler divergence of the next-token distributions, in nats."""
    p, q = (torch.from_numpy(logits[0]).log_softmax(-1) for logits in (want, got))
    return float((p.exp() * (p - q)).sum(-1).mean())


def compress_afterwards(path: Path, setting: str) -> None:
    if setting == "float16":
        model = float16.convert_float_to_float16(onnx.load(path), keep_io_types=True)
        onnx_model.OnnxModel(model).topological_sort()
        onnx.save(model, path)
    elif setting == "int8-dynamic":
        quantization.quantize_dynamic(path, path, per_channel=True)
    else:
        from onnxruntime.quantization import matmul_nbits_quantizer as nbits  # Needs onnx-ir.

        config = nbits.DefaultWeightOnlyQuantConfig(
            32, True, accuracy_level=4, bits=int(setting[3])
        )
        quantizer = nbits.MatMulNBitsQuantizer(onnx.load(path), algo_config=config)
        quantizer.process()
        onnx.save(quantizer.model.model, path)


def speed_up(session, baseline, feeds: dict[str, np.ndarray], turns: int = 25) -> float:
    best = [float("inf")] * 2
    for _ in range(turns):
        for i, candidate in enumerate((baseline, session)):
            start = time.thread_time()
            candidate.run(None, feeds)
            best[i] = min(best[i], time.thread_time() - start)
    return best[0] / best[1]


def peak_of(archive: Path, option: str, setting: str) -> float:
    line = ["jit2onnx", archive, "--opset", "21", f"--{option}", setting]
    done = subprocess.run(
        [sys.executable, "-S", "-c", MEASURE, *line], capture_output=True, check=True
    )
    return float(done.stdout.split()[-1])


def measure(name: str, folder: Path) -> None:
    is_encoder = name == ENCODER
    kind = transformers.AutoModel if is_encoder else transformers.AutoModelForCausalLM
    model = Named(
        kind.from_pretrained(name, dtype=torch.float32, use_cache=False), "input_ids"
    ).eval()
    ids = transformers.AutoTokenizer.from_pretrained(name)(TEXT, return_tensors="pt").input_ids
    example, timed = (ids[:, :9],), {"ids": ids.numpy()[:, : 128 if is_encoder else 1]}
    plain, small, archive = folder / "plain.onnx", folder / "small.onnx", folder / "model.pt"
    jit2onnx.export(model, example, plain, **ARGUMENTS)
    torch.jit.trace(model, example, check_trace=False).save(archive)
    baseline = open_session(plain)
    want = baseline.run(None, {"ids": ids.numpy()})[0]
    for setting in ("float16", "int8-weights", "int8-dynamic" if is_encoder else "int4-weights"):
        option = "precision" if setting == "float16" else "quantize"
        for is_ours in (True, False):
            start = time.process_time()
            jit2onnx.export(
                model, example, small, **ARGUMENTS, **({option: setting} if is_ours else {})
            )
            if not is_ours:
                compress_afterwards(small, setting)
            took, session = time.process_time() - start, open_session(small)
            got = session.run(None, {"ids": ids.numpy()})[0]
            print(
                f"{name.split('/')[1]} {setting}, {'jit2onnx' if is_ours else 'ONNX Runtime'}:",
                f"size {small.stat().st_size / plain.stat().st_size:.2f},",
                f"speed {speed_up(session, baseline, timed):.2f},",
                f"error {(cosine_distance if is_encoder else divergence)(got, want):.2g},",
                f"made in {took:.1f} s",
                f"(peak {peak_of(archive, option, setting):.0f} MiB)" if is_ours else "",
                flush=True,
            )


def measure_fusions(implementation: str, folder: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained(
        DECODER, dtype=torch.float32, attn_implementation=implementation
    )
    ids = torch.arange(128)[None] + 100
    with torch.no_grad():
        cache = model(ids).past_key_values
    past = {
        f"past_key_values.{i}.{part}": tensor.numpy()
        for i, layer in enumerate(cache.layers)
        for part, tensor in (("key", layer.keys), ("value", layer.values))
    }
    axes = {"input_ids": {1: "new"}} | {name: {2: "past"} for name in past}
    sessions = []
    for opset in (23, 18):
        arguments = {"kwargs": {"past_key_values": cache}, "dynamic_axes": axes}
        jit2onnx.export(
            model, ids[:, :3], folder / f"{opset}.onnx", opset_version=opset, **arguments
        )
        sessions.append(open_session(folder / f"{opset}.onnx"))
    step = speed_up(*sessions, {"input_ids": ids[:, :1].numpy(), **past}, turns=60)
    empty = {name: tensor[:, :, :0] for name, tensor in past.items()}
    prompt = speed_up(*sessions, {"input_ids": ids.numpy(), **empty}, turns=8)
    print(f"{implementation}: a step after 128 tokens {step:.2f}, those 128 at once {prompt:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fusions", action="store_true")
    fusions = parser.parse_args().fusions
    with tempfile.TemporaryDirectory() as folder:
        for subject in ("eager", "sdpa") if fusions else (ENCODER, DECODER):
            (measure_fusions if fusions else measure)(subject, Path(folder))


if __name__ == "__main__":
    main()
