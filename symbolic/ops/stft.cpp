// The short-time Fourier transform and its inverse.

#include "symbolic/algorithms/fourier.h"
#include "symbolic/forms/forms.h"
#include "symbolic/rule.h"

namespace jit2onnx {
namespace {

struct Framing {
  Size length;
  Size hop;
  /// Centred in a frame.
  Complex window;
};

Framing framingOf(Call& call, DType dtype) {
  const Size length = call.size("n_fft");
  const Size hop = call.has("hop_length") ? call.size("hop_length") : floorDiv(length, 4);
  if (provablyAtMost(hop, 0)) throw ModelRaises("'hop_length' must be positive");
  const Size width = call.has("win_length") ? call.size("win_length") : length;
  const Tensor window = call.has("window") ? call.tensor("window") : full({width}, 1, dtype);
  const Size before = floorDiv(length - width, 2);
  const auto centred = [&](Tensor part) {
    return padAxis(cast(part, dtype), 0, before, length - width - before);
  };
  const Complex parts = eachPart(partsOf(window), centred);
  return {length, hop, isComplex(window.dtype()) ? parts : partsOf(parts.re)};
}

/// The dtype of the signal and the window together.
DType signalType(Call& call) { return commonType({call.value("self"), call.value("window")}); }

/// `amount` more samples at both ends of the last axis.
Tensor extended(Tensor x, Size amount, const std::string& mode) {
  if (mode == "constant") return padAxis(x, -1, amount, amount);
  const Size size = x.size(-1);
  const Tensor position = arange(size + (amount * 2)) - amount;
  if (mode == "reflect") return take(x, x.rank() - 1, size - 1 - abs(size - 1 - abs(position)));
  if (mode == "circular") return take(x, x.rank() - 1, remainder(position, size));
  require(mode == "replicate", "'", mode, "' is not a padding mode");
  return take(x, x.rank() - 1, minimum(maximum(position, 0), size - 1));
}

Tensor stft(Call& call) {
  const DType dtype = signalType(call);
  require(partType(dtype) == DType::Float32 || partType(dtype) == DType::Float64,
          "it does not take ", dtype);
  require(!call.has("align_to_window") || !call.flag("align_to_window"),
          "'align_to_window' is not supported");
  const auto [length, hop, window] = framingOf(call, partType(dtype));
  const bool centres = call.has("center") && call.flag("center");
  call.ignore({"pad_mode"});
  const auto framed = [&](Tensor x) {
    if (centres) x = extended(x, floorDiv(length, 2), call.text("pad_mode"));
    const Tensor starts = arange(floorDiv(x.size(-1) - length, hop) + 1) * hop;
    return take(cast(x, partType(dtype)), x.rank() - 1, unsqueeze(starts, {1}) + arange(length));
  };
  const Tensor signal = call.tensor("self");
  const Complex frames = isComplex(dtype) ? eachPart(partsOf(signal), framed) * window
                                          : partsOf(framed(signal) * window.re);

  const bool oneSided = call.has("onesided") ? call.flag("onesided") : !isComplex(dtype);
  if (oneSided && isComplex(dtype)) throw ModelRaises("a complex signal has a two-sided spectrum");
  Complex spectrum = oneSided ? transformOfReal(frames.re, -1, length, Direction::Forward)
                              : transform(frames, -1, length, Direction::Forward);
  spectrum = eachPart(spectrum, [&](Tensor part) {
    if (call.flag("normalized")) part = part / sqrt(Scalar(length).tensor(part.dtype()));
    return transpose(part, -1, -2);
  });
  const bool givesComplex =
      call.has("return_complex") ? call.flag("return_complex") : isComplex(dtype);
  return givesComplex ? complexTensor(spectrum) : interleaved(spectrum);
}

/// Adds up the rows of [batch, count, length], each `hop` later than the one before.
Tensor overlapAdd(Tensor frames, Size hop) {
  const Size batch = frames.size(0);
  const Size count = frames.size(1);
  const Size length = frames.size(2);
  // Cut each frame into pieces of one hop. Layer k holds the k-th piece of every frame.
  const Size layers = ceilDiv(length, hop);
  Tensor x = reshape(padAxis(frames, 2, 0, (layers * hop) - length), {batch, count, layers, hop});
  x = padAxis(transpose(x, 1, 2), 2, 0, layers);
  // Reading the padded layers back one hop shorter delays layer k by k hops.
  const Size span = (count + layers - 1) * hop;
  x = narrow(reshape(x, {batch, layers * (span + hop)}), 1, 0, layers * span);
  x = sum(reshape(x, {batch, layers, span}), {1});
  return narrow(x, 1, 0, length + ((count - 1) * hop));
}

Tensor istft(Call& call) {
  const Tensor input = call.tensor("self");
  if (!isComplex(input.dtype())) throw ModelRaises("istft needs a complex tensor");
  require(!call.has("window") || !isComplex(call.tensor("window").dtype()),
          "a complex window is not supported");
  const DType dtype = partType(signalType(call));
  const auto [length, hop, window] = framingOf(call, dtype);
  const Complex spectrum = eachPart(
      partsOf(input), [&](Tensor part) { return transpose(withRank(cast(part, dtype), 3), 1, 2); });

  // A real signal depends only on the first half of the spectrum, whether or not the rest is there.
  call.ignore({"onesided"});
  const bool givesComplex = call.flag("return_complex");
  const Complex frames = givesComplex
                             ? transform(spectrum, 2, length, Direction::Inverse)
                             : partsOf(transformToReal(spectrum, 2, length, Direction::Inverse));
  const Tensor points = Scalar(length).tensor(dtype);
  const Tensor gain = window.re / (call.flag("normalized") ? sqrt(points) : points);
  const Tensor envelope =
      overlapAdd(expand(window.re * window.re, {1, frames.re.size(1), length}), hop);

  const Size start = call.flag("center") ? floorDiv(length, 2) : 0;
  const Size end = call.has("length") ? start + call.size("length") : envelope.size(1) - start;
  const auto signal = [&](Tensor part) {
    Tensor y = slice(overlapAdd(part * gain, hop), 1, start, end) / slice(envelope, 1, start, end);
    if (call.has("length")) {
      y = assumeShape(padAxis(y, 1, 0, max(end - start - y.size(1), 0)), {y.size(0), end - start});
    }
    return input.rank() == 2 ? squeeze(y, {0}) : y;
  };
  return givesComplex ? complexTensor(eachPart(frames, signal)) : signal(frames.re);
}

}  // namespace

void addStft(Registry& rules) {
  rules.add("aten::stft", stft).takes({complex::asItIs()});
  rules.add("aten::istft", istft).takes({complex::asItIs()});
}

}  // namespace jit2onnx
