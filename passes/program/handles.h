#pragma once

// The kinds of value that the walk has besides those that rules see.

#include "passes/program/heap.h"
#include "symbolic/emit/value.h"

namespace c10 {
struct ClassType;
struct IValue;
}  // namespace c10

namespace jit2onnx {

/// A TorchScript tensor. Its fields change only for operators like `unsqueeze_`.
struct TensorRef : Handle {
  TensorRef(Place place, Tensor value, Layout layout, Stamp born)
      : place(std::move(place)), value(value), layout(layout), born(born), valueFrom(born) {}

  mutable Place place;
  /// The content at the moment `valueFrom`. It has the right dtype and shape at all times.
  mutable Tensor value;
  mutable Layout layout;
  Stamp born;
  mutable Stamp valueFrom;
  /// Whether another TensorRef may stand for the same tensor object.
  mutable bool mayHaveTwin = false;
};

/// A list, a dict or an instance of a TorchScript class. Its cell holds the items or the fields.
struct Box : Handle {
  explicit Box(Cell& cell, const c10::ClassType* type = nullptr) : cell(&cell), type(type) {}
  Cell* cell;
  const c10::ClassType* type;
};

/// The content of a list whose length is known only at run time. The pool stands for the memory of
/// all its tensors, and is linked to each that was put in.
struct RunTimeList : Handle {
  /// How it follows from other values, and so can be made again after a write to one of them.
  struct Recipe {
    Values sources;
    /// Takes the sources' snapshots.
    std::function<Sequence(const Values&)> make;
    /// The number of recipes that it rests on, itself included.
    int count = 0;
  };

  RunTimeList(Sequence sequence, Cell& pool) : sequence(sequence), pool(&pool) {}
  /// As it was made. `Memory::snapshot` gives it as it is now.
  Sequence sequence;
  Cell* pool;
  Recipe recipe = {};
};

/// The content of such a list whose items are tuples. It has the content of one list for each
/// field.
struct TupleList : Handle {
  explicit TupleList(Values columns) : columns(std::move(columns)) {}
  Values columns;
};

/// A sparse matrix, as a list of entries. Entries at one position add up.
struct SparseMatrix : Handle {
  /// Tensors of the program, with which it may share memory: [2, entries] and [entries].
  Value indices;
  Value values;
  Shape shape;
  /// Whether PyTorch compresses its rows, and whether it holds just these entries in this order.
  bool isCompressed = false;
  bool isAsListed = true;
  bool isCoalesced = false;
  /// That of the block in which it was made.
  int depth = 0;
};

/// A value that is None, or not, depending on the input.
struct Maybe : Handle {
  Maybe(Scalar present, Value value) : present(present), value(std::move(value)) {}
  Scalar present;
  Value value;
};

/// One of several strings, enums or modules, depending on the input.
struct OneOf : Handle {
  OneOf(Size index, Values options) : index(index), options(std::move(options)) {}
  Size index;
  Values options;
};

/// What TorchScript passes along a path that never uses it, such as past an early return.
struct Undefined : Handle {};

/// A value that only LibTorch looks into: a module, a function, a device, an enum.
/// Equal ones share one handle.
struct Opaque : Handle {
  Opaque(std::shared_ptr<const c10::IValue> value, std::string path)
      : value(std::move(value)), path(std::move(path)) {}
  std::shared_ptr<const c10::IValue> value;
  std::string path;  // For a module or an object in one.
};

/// One field of a tuple, or the list of that field of each tuple in a list's content.
Value fieldOf(const Value& tuples, size_t field);
/// How many such fields there are: 0 for any other value, and for an empty list.
size_t fieldCount(const Value& tuples);

/// Whether both are the same object, or equal and immutable, on every run.
bool identical(const Value& a, const Value& b);

}  // namespace jit2onnx
