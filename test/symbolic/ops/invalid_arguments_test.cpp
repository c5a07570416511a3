#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

TEST(InvalidArguments, AreRefusedWithTheirCause) {
  const Strings inputs = {"x:float32[2,3]", "image:float64[1,2,1,4]", "s:float32[]",
                          "i:int64[3,3]"};
  for (const auto& [call, cause] : {
           std::pair("x.narrow(1, 2, 2)", "has no 2 elements"),
           {"x.narrow(0, 0, -1)", "has no -1 elements"},
           {"x.gather(1, i)", "has no 3 elements"},
           {"x.expand(2, 1)", "does not broadcast"},
           {"x.index_add(0, i[0, :2], x[:, 0])", "does not broadcast"},
           {"torch.constant_pad_nd(x, [-7, 2])", "has no -2 elements"},
           {"torch.histc(x, -1)", "has no -1 elements"},
           {"x.new_zeros([-2])", "negative size"},
           {"torch.max_pool2d(image, [2])", "larger than the input"},
           {"torch.conv2d(image, image, groups=-1)", "'groups' must be positive"},
           {"torch.conv2d(image, image[:, :1])", "channels is 1, but it is given 2"},
           {"torch.conv_transpose2d(image, image)", "channels is 1, but it is given 2"},
           {"torch.conv2d(image[:, :, :, 1:], image)", "larger than the input"},
           {"torch.layer_norm(x, [2], x[:, 0])", "features is 2, but it is given 3"},
           {"torch.prelu(x, x[:, 0])", "channels is 2, but it is given 3"},
           {"torch.instance_norm(x[None], x[0], None, None, None, True, 0.1, 1e-5, False)",
            "channels is 3, but it is given 2"},
           {"torch.rnn_tanh(x[None], x[None, :, :2], [x[:, :2], x[:, :2]], False, 1, 0., False, "
            "False, False)",
            "features is 2, but it is given 3"},
           {"torch.bmm(s, image[0].float())", "0-d tensor"},
           {"torch.diag_embed(s, 2)", "0-d tensor"},
           {"torch.split_with_sizes(s, [1, 3])", "0-d tensor"},
           {"torch.segment_reduce(x, 'sum', lengths=i[0, 0])", "last axis of the lengths"},
           {"torch.logsumexp(x, [0, 1, 0])", "named twice"},
           {"torch.gradient(x, spacing=[x[0]], dim=[1, 0])", "one spacing for each axis"},
           {"torch.linalg_solve_triangular(i.float(), x[:1], upper=True)", "do not fit"},
       }) {
    EXPECT_EQ(compare(call, inputs).kind, Verdict::Kind::NeverRan) << call;
    EXPECT_THAT(refusal(call, inputs), testing::HasSubstr(cause)) << call;
  }
}

}  // namespace
}  // namespace jit2onnx::test
