// Checks each rule's alias tag against LibTorch, by writing on one side and reading the other.

#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

const Strings kInput = {"x:float32[n,4,6]"};

/// `y` is the source and `z` the operator's result. Only one element of an axis is written, as
/// PyTorch refuses to write to a whole expanded tensor.
Strings programs(const std::string& source, const std::string& call) {
  const std::string start = "def forward(self, x):\n  y = " + source + "\n  z = " + call + "\n";
  return {start +
              "  w = z\n  for i in range(z.dim()):\n    w = w.select(-1, -1)\n"
              "  w.add_(100)\n  return y, z",
          start + "  y.mul_(3)\n  return y, z"};
}

void expectFollowed(const std::string& source, const Strings& calls) {
  for (const std::string& call : calls) {
    for (const std::string& program : programs(source, call)) EXPECT_TRUE(agrees(program, kInput));
  }
}

TEST(AliasTags, Reshapes) {
  expectFollowed("x * 2", {"y.view(-1, 3)", "y.view_as(x.flatten(1))", "y.reshape(-1, 8)",
                           "y.reshape_as(x.flatten())", "y.flatten(1)", "y.flatten(1, 1)",
                           "y.ravel()", "y.unflatten(2, [2, -1])", "y.unsqueeze(1)",
                           "y.unsqueeze(1).squeeze(1)", "torch._unsafe_view(y, [-1, 2])"});
}

TEST(AliasTags, Permutations) {
  expectFollowed("x * 2",
                 {"y.permute(2, 0, 1)", "y.permute(0, 1, 2)", "y.transpose(0, 2)", "y[0].t()",
                  "y[0].T", "y[0].H", "y.mT", "y.mH", "y.adjoint()", "y.swapaxes(0, 1)",
                  "y.swapdims(1, 2)", "y.movedim(0, 2)", "y.moveaxis([0, 1], [2, 0])"});
}

TEST(AliasTags, TheTransposeOfASymmetricConstantIsStillATranspose) {
  EXPECT_TRUE(
      agrees("def forward(self, x):\n  y = torch.zeros(3, 3)\n  y.t()[0].copy_(x)\n  return y",
             {"x:float32[3]"}));
}

TEST(AliasTags, Parts) {
  expectFollowed("x * 2", {"y[:]", "y[:, 1:]", "y[:, :, 1::2]", "y[:, -2]", "y.narrow(2, -4, 3)",
                           "y.diagonal(1, 1, 2)", "torch.linalg_diagonal(y)", "y.unfold(2, 2, 3)",
                           "y.unfold(2, 3, 3)", "y.as_strided([2, 3], [7, 2], 1)",
                           "y[:, 1:].as_strided([2, 3], [7, 2])"});
}

TEST(AliasTags, Splits) {
  expectFollowed(
      "x * 2",
      {"y.split(4, 2)[1]", "y.split([1, 3], 1)[1]", "y.split_with_sizes([1, 3], 1)[0]",
       "y.unsafe_split(4, 2)[0]", "y.unsafe_split_with_sizes([1, 3], 1)[1]", "y.chunk(3, 2)[1]",
       "y.unsafe_chunk(2, 1)[0]", "y.unbind(1)[2]", "y.tensor_split(4, 2)[1]",
       "y.tensor_split([1, 3], 2)[1]", "y.hsplit(2)[1]", "y[0].vsplit(2)[0]", "y.dsplit([2])[1]"});
}

TEST(AliasTags, Expansions) {
  expectFollowed("x[:, :1] * 2", {"y.expand(2, -1, 3, -1)", "y.expand_as(x)", "y.expand_as(y)",
                                  "y.broadcast_to(x.size())"});
}

TEST(AliasTags, AliasesThatTheSchemaDoesNotShow) {
  expectFollowed("x * 2",
                 {"torch.atleast_1d(y)", "torch.atleast_2d(y[0, 0])", "torch.atleast_3d(y[0])",
                  "torch.atleast_1d([x, y[0, 0, 0]])[1]", "torch.atleast_2d([y, x])[0]",
                  "torch.atleast_3d([x, y[0, 0]])[1]", "torch.meshgrid([x[0, 0], y[0, 1]])[1]",
                  "torch.meshgrid([y[0, 0], x[0, 1]], indexing='xy')[0]",
                  "torch.broadcast_tensors([x, y[0]])[1]", "torch.broadcast_tensors([y, x[0]])[0]",
                  "torch.cartesian_prod([y[0, 0]])", "y.sum_to_size(x.size())", "y.type_as(x)",
                  "torch.dropout(y, 0.5, False)", "torch.dropout(y, 0.0, True)",
                  "torch.feature_dropout(y, 0.5, False)", "torch.alpha_dropout(y, 0.5, False)",
                  "torch.feature_alpha_dropout(y, 0.5, False)"});
}

TEST(AliasTags, ViewOrCopyAsTheStridesDecide) {
  for (const char* source : {"(x * 2)[:, :, ::2]", "(x * 2)[:, 1:]", "(x * 2).transpose(0, 1)"}) {
    expectFollowed(source, {"y.reshape(-1)", "y.flatten(1)", "y.ravel()", "y.contiguous()"});
  }
}

TEST(AliasTags, CopiesThatCouldHaveBeenViews) {
  for (const char* call : {"torch.view_copy(y, [-1, 4, 6])",
                           "torch.expand_copy(y, [-1, 4, 6])",
                           "torch.slice_copy(y)",
                           "torch.permute_copy(y, [0, 1, 2])",
                           "torch.alias_copy(y)",
                           "torch.split_copy(y, 6, 2)[0]",
                           "y.narrow_copy(1, 0, 4)",
                           "torch.as_strided_copy(y, [3], [1])",
                           "torch.cat([y])",
                           "torch.stack([y])",
                           "torch.hstack([y])",
                           "y.repeat(1, 1, 1)",
                           "y.tile([1])",
                           "y.repeat_interleave(1, 0)",
                           "y.roll(0, 1)",
                           "y.rot90(0)",
                           "y[:, :1].flip(1)",
                           "y[0].diag()",
                           "torch.block_diag([y[0]])",
                           "y.sum_to_size([4, 6])",
                           "torch.native_dropout(y, 0.5, False)[0]"}) {
    EXPECT_TRUE(agrees(programs("x * 2", call)[1], kInput));
  }
}

TEST(AliasTags, AnAliasThatDependsOnSizesIsRefusedOnlyIfItShows) {
  EXPECT_TRUE(agrees("x.sum_to_size([1, 4, 6])", kInput));
  for (const char* call : {"y.sum_to_size([1, 4, 6])", "y.unbind(0)[0]"}) {
    for (const std::string& program : programs("x * 2", call)) {
      const Verdict verdict = compare(program, kInput);
      EXPECT_THAT(verdict.kind, testing::AnyOf(Verdict::Kind::Agrees, Verdict::Kind::Refused))
          << program << verdict.detail;
    }
  }
}

TEST(AliasTags, ResultsThatAreTaggedContiguousAre) {
  const std::string start =
      "def forward(self, x):\n  y = x[:, 1:, ::2]\n  t = x.transpose(0, 2)\n"
      "  i = torch.tensor([[2, 0], [1, 2]])\n  j = (y > 0).long()\n  k = (t > 0).long()\n"
      "  return ";
  for (const char* call : {"y[:, j[0]]",
                           "y[j[0, 0] * 0, :, j[0, 1]]",
                           "y[y > 0]",
                           "y.index_put([j[0, 0] * 0], y[0], True)",
                           "t.gather(1, k)",
                           "t.take(k)",
                           "t.take_along_dim(k, 1)",
                           "t.index_select(1, i[0])",
                           "y.scatter(1, j, 2.0)",
                           "y.scatter_add(1, j, y)",
                           "y.index_fill(1, j[0, 0], 1.0)",
                           "t.masked_scatter(t > 0, x)",
                           "t.repeat(1, 2, 1)",
                           "t.tile([2])",
                           "t.repeat_interleave(2, 1)",
                           "t.repeat_interleave(k[0, :, 0] + 1, 1)",
                           "y.roll(1, 1)",
                           "y.flip(1)",
                           "y.triu()",
                           "t.diag_embed(0, 0, 2)",
                           "torch.kron(y, y)",
                           "torch.dstack([y, y])",
                           "torch.one_hot(k, 3)",
                           "torch.block_diag([t[0]])",
                           "torch.permute_copy(x, [2, 0, 1])",
                           "torch.narrow_copy(t, 1, 1, 2)",
                           "torch.unbind_copy(t, 1)[1]",
                           "torch.diagonal_copy(t)",
                           "torch.expand_copy(t, [2, -1, -1, -1])",
                           "torch.alias_copy(t)"}) {
    EXPECT_TRUE(agrees(start + call + ".is_contiguous()", {"x:float32[3,4,6]"}));
  }
}

}  // namespace
}  // namespace jit2onnx::test
