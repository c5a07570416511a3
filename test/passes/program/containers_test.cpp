#include "test/support/script.h"

namespace jit2onnx::test {
namespace {

using testing::HasSubstr;

const Strings kInputs = {"x:float32[n,4]", "k:int"};
const Settings kCounts = {
    .examples = {"torch.arange(12.).view(3, 4), 0", "torch.arange(20.).view(5, 4), 1",
                 "torch.arange(16.).view(4, 4), 2", "torch.arange(24.).view(6, 4), -1"}};

std::string program(const std::string& body) { return "def forward(self, x, k: int):" + body; }

/// Runs `change` on a list of known length and of run-time length, of tensors and of numbers.
void checkOnEveryKindOfList(const std::string& change) {
  for (const char* length : {"3", "x.size(0)"}) {
    for (const auto& [item, other] :
         {std::pair("x[i]", "x[0] * 9"), {"i * k", "7"}, {"i / 2", "0.25"}}) {
      const std::string body = std::string("\n  items = [") + item + " for i in range(" + length +
                               ")]\n  new = " + other + "\n  " + change;
      EXPECT_TRUE(agrees(program(body), kInputs, kCounts));
    }
  }
}

TEST(Lists, AreRead) {
  for (const char* result : {"len(items), items[-1], items[k]", "items[1:], items[::-1], items[k:]",
                             "items + [new] + items", "items[:k:2], items * k"}) {
    checkOnEveryKindOfList(std::string("return ") + result);
  }
}

TEST(Lists, AreChanged) {
  for (const char* change :
       {"items.append(new)", "items.insert(k, new)", "items.insert(100, new)", "items[k] = new",
        "items[1] = new", "del items[k]", "items[0] = items.pop()", "items.append(items.pop(k))",
        "items.extend(items[1:])", "items.reverse()",
        "if k > 0:\n    items.clear()\n  items += [new]"}) {
    checkOnEveryKindOfList(std::string(change) + "\n  return items");
  }
}

TEST(Lists, OfNumbersAnswerQueries) {
  for (const char* result :
       {"sum(items), max(items), min(items)", "2 in items, items == [0, 1, 2], items.count(k)",
        "sorted(items), any(items), all(items)", "torch.tensor(items)",
        "items.sort(reverse=True), items.remove(k), items"}) {
    EXPECT_TRUE(agrees(
        program(std::string("\n  items = [i * k for i in range(x.size(0))]\n  return ") + result),
        kInputs, kCounts));
  }
}

TEST(Lists, OfRunTimeLengthAreSplitAndJoined) {
  for (const char* expression :
       {"torch.cat(x.split(2), 0)", "x.split(2)[-1]", "torch.stack(x.unbind(0), 1)", "x.chunk(4)",
        "x.unbind(0)", "torch.stack([row * 2 for row in x.unbind(0)])",
        "x.split([1, x.size(0) - 1])", "(x > 5).unbind(0)",
        "torch.cat(x.split([1] + [i - i + 1 for i in range(x.size(0) - 1)]), 1)"}) {
    EXPECT_TRUE(agrees(expression, kInputs, kCounts));
  }
}

TEST(Lists, OfRunTimeLengthHoldOnlyTensorsOrNumbers) {
  EXPECT_THAT(refusal("[[x, x] for i in range(k)][0]", kInputs),
              HasSubstr("only tensors or numbers"));
}

TEST(Lists, OfRunTimeLengthShowWritesToWhatTheyWereMadeOf) {
  const auto writing = [](const std::string& list, const std::string& write) {
    return program("\n  a = x + 1\n  l = " + list + "\n  " + write + "\n  return torch.cat(l), a");
  };
  for (const char* list : {"a.split(1)", "a[1:].chunk(abs(k) + 1) + [a]", "[a] * (abs(k) + 1)",
                           "[a, x, a[1:]][: abs(k) + 1]"}) {
    EXPECT_TRUE(agrees(writing(list, "a[0] = 7"), kInputs, kCounts));
    EXPECT_TRUE(agrees(writing(list, "a.mul_(2)\n  if k > 0:\n    l.append(x)"), kInputs, kCounts));
    EXPECT_THAT(refusal(writing(list, "l[0].add_(1)"), kInputs), HasSubstr("may or may not show"));
  }
  EXPECT_THAT(refusal(writing("[a] * (abs(k) + 1)", "a.unsqueeze_(0)"), kInputs),
              HasSubstr("unsqueeze_"));
}

TEST(Lists, AreSharedByTheirNames) {
  EXPECT_TRUE(agrees(
      program("\n  a = [x]\n  b = a\n  if k > 0:\n    b.append(x * 2)\n  return torch.cat(a)"),
      kInputs, kCounts));
  EXPECT_THAT(refusal(program("\n  a = [x]\n  b = a if k > 0 else [x]\n  b.append(x)\n  return a"),
                      kInputs),
              HasSubstr("may or may not show"));
}

TEST(Containers, PassOnTheFailureOfAnOperand) {
  const std::string start =
      "\n  z = x.float() if k > 0 else x.long()\n  l, d = [1], {1: 2}\n  e = d if z.size(0) > 1 "
      "else {3: 4}";
  for (const char* statement : {"l = l + z.size()", "l.extend(z.size())", "d.update(e)",
                                "d = dict([(1, 2) if z.size(0) > 1 else (3, 4)])"}) {
    const std::string source = start + "\n  " + statement + "\n  return x + len(l) + len(d)";
    EXPECT_THAT(refusal(program(source), kInputs), HasSubstr("convert both to one dtype"));
  }
}

TEST(Dicts, KeepOrderAndFollowBranches) {
  EXPECT_TRUE(agrees(program(R"(
  d = {"b": x, "a": x + 1, "gone": x}
  del d["gone"]
  if k > 0:
    d["b"] = x * 5
  d.update({"c": d.get("z", x - 1)})
  for key, value in d.items():
    d[key] = value + len(key)
  return d, "a" in d, d.pop("c"), {0: x, 2: -x}.get(k, x * 0), d["a" if k > 1 else "b"])"),
                     kInputs, kCounts));
}

TEST(Dicts, WithKeysThatDependOnTheInputAreRefused) {
  EXPECT_THAT(
      refusal(program("\n  d = {'a': x}\n  if k > 0:\n    d['b'] = x\n  return d"), kInputs),
      HasSubstr("set every key beforehand"));
}

TEST(Optionals, PassThroughBranchesLoopsAndOperators) {
  EXPECT_TRUE(agrees(program(R"(
  best: Optional[Tensor] = None
  for i in range(k):
    best = x[i] if best is None else best + x[i]
  y = torch.linear(x, x[:1].expand(4, 4), best)
  if best is not None:
    y = y * best
  return y, best)"),
                     kInputs, kCounts));
}

TEST(Lists, OfTuplesMayHaveARunTimeLength) {
  EXPECT_TRUE(agrees(R"(
def forward(self, x):
  rows = [(i, (x[i], float(x[i, 0]))) for i in range(x.size(0))]
  rows.insert(0, (7, (x[0] * 2, 0.5)))
  rows[-1] = rows[0]
  more = rows[::2] + rows
  i, last = more.pop()
  return torch.stack([row[1][0] * row[0] + row[1][1] for row in more]), i, last, len(more))",
                     {"x:float32[n,3]"}));
  EXPECT_TRUE(agrees(R"(
def forward(self, x):
  todo = [(0, 1)]
  total = 0
  while len(todo) > 0:
    depth, weight = todo.pop()
    total += weight
    if depth < x.size(0) and depth < 4:
      todo.append((depth + 1, weight * 2))
      todo.append((depth + 2, weight))
  return total)",
                     {"x:float32[n]"}));
}

TEST(Lists, OfTuplesDoNotHideAWrite) {
  const std::string start =
      "def forward(self, x):\n  y = x * 2\n  rows = [(i, y[i]) for i in range(x.size(0))]\n  ";
  for (const char* rest : {"rows[0][1].zero_()\n  return y", "y.zero_()\n  return rows[0][1]"})
    EXPECT_THAT(refusal(start + rest, {"x:float32[n,3]"}), testing::HasSubstr("this write"));
  EXPECT_THAT(refusal(start + "return rows", {"x:float32[n,3]"}), testing::HasSubstr("each field"));
}

TEST(Lists, OfRunTimeLengthArePadded) {
  for (const std::string rest : {"True, -3.0", "False, 0.0, 'left'"}) {
    EXPECT_TRUE(
        agrees("def forward(self, x, lengths):\n  sizes: List[int] = lengths.tolist()\n"
               "  return torch.pad_sequence(x.split(sizes), " +
                   rest + ")",
               {"x:float32[n,2]", "lengths:int64[k]"},
               {.examples = {"torch.rand(5, 2), torch.tensor([2, 3])",
                             "torch.rand(5, 2), torch.tensor([1, 0, 4])"}}));
  }
}

TEST(Tuples, AreIndexedSlicedAndTested) {
  EXPECT_TRUE(agrees(program(R"(
  t = (x, x + 1, x[0])
  either: Union[int, Tensor] = t[1]
  return t[k], t[1:], isinstance(either, Tensor), isinstance(t, tuple))"),
                     kInputs, kCounts));
}

TEST(Arguments, FillContainersNumbersAndDefaults) {
  const auto* source = R"(
def forward(self, past: List[Tuple[Tensor, Tensor]], extra: Dict[str, Tensor], n: int, scale: float = 2.0):
  return [pair[0] * n + pair[1] * scale + extra["bias"] for pair in past])";
  const Strings inputs = {"past.0.key:float32[n]", "past.0.value:float32[n]",
                          "past.1.key:float32[m]", "past.1.value:float32[m]",
                          "extra.bias:float32[]",  "n:int"};
  EXPECT_TRUE(agrees(source, inputs,
                     {.examples = {"[(torch.ones(2), torch.arange(2.)), (torch.arange(3.), "
                                   "torch.ones(3))], {'bias': torch.tensor(5.)}, 3"}}));
}

}  // namespace
}  // namespace jit2onnx::test
