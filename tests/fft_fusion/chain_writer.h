// Writes a chain of instructions as HLO text, with or without barriers that keep it from fusing.

#ifndef XLA_LIKE_TESTS_FFT_FUSION_CHAIN_WRITER_H_
#define XLA_LIKE_TESTS_FFT_FUSION_CHAIN_WRITER_H_

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "xla_like/hlo/shape.h"

namespace xla_like {

class ChainWriter {
 public:
  ChainWriter(int ranks, Dims dims, bool is_double = false, bool is_real = false)
      : ranks_(ranks), is_double_(is_double), is_real_(is_real), dims_(std::move(dims)) {
    Add("parameter(0)");
  }

  int ranks() const { return ranks_; }
  bool is_double() const { return is_double_; }
  bool is_real() const { return is_real_; }
  const Dims& dims() const { return dims_; }

  std::string Text(bool fusible = true, bool donate = false) const {
    return absl::StrCat("HloModule chain, replica_count=", ranks_,
                        donate ? ", input_output_alias={ {}: (0, {}, may-alias) }" : "",
                        caller_.empty() ? "\nENTRY " : "\n", "chain {\n",
                        absl::StrReplaceAll(body_, {{"$link", fusible ? "copy" : "opt-barrier"}}),
                        "}\n", caller_);
  }

  // Gives the module another entry, which may use the computation `chain`.
  ChainWriter& CallFrom(std::string computations) {
    caller_ = std::move(computations);
    return *this;
  }

  // Of the last `rank` dimensions. Only the inverse real transform needs its `length`.
  ChainWriter& Fft(const std::string& type, int64_t rank = 1, int64_t length = 0) {
    if (type == "IRFFT") dims_.back() = length;
    const std::string lengths = DimsToString(DimSpan(dims_).last(rank));
    if (type == "RFFT") dims_.back() = dims_.back() / 2 + 1;
    is_real_ = type == "IRFFT";
    return Add("fft(", last(), "), fft_type=", type, ", fft_length=", lengths);
  }

  ChainWriter& Reshape(Dims dims) {
    dims_ = std::move(dims);
    return Add("reshape(", last(), ")");
  }

  ChainWriter& Transpose(const Dims& order) {
    dims_ = SelectDims(dims_, order);
    return Add("transpose(", last(), "), dimensions=", DimsToString(order));
  }

  // Pads or cuts the end of a dimension.
  ChainWriter& Resize(int64_t dim, int64_t size) {
    const int64_t added = size - std::exchange(dims_[dim], size);
    std::vector<std::string> parts;
    for (int64_t i = 0; i < dims_.size(); ++i) {
      parts.push_back(added < 0 ? absl::StrCat("[0:", dims_[i], "]")
                                : absl::StrCat("0_", i == dim ? added : 0));
    }
    if (added < 0) return Add("slice(", last(), "), slice={", absl::StrJoin(parts, ","), "}");
    return Add("pad(", last(), ", ", Constant(0), "), padding=", absl::StrJoin(parts, "x"));
  }

  // As JAX writes it: `split` is divided among the ranks of a group, and `joined` is gathered.
  ChainWriter& AllToAll(int64_t split, int64_t joined, int64_t group_size = 0) {
    if (group_size == 0) group_size = ranks_;
    Add("all-to-all(", last(), "), dimensions={", split, "}, replica_groups=[", ranks_ / group_size,
        ",", group_size, "]<=[", ranks_, "]");
    Dims parts = dims_, result = dims_;
    parts[split] = result[split] /= group_size;
    parts.insert(parts.begin() + split, group_size);
    result[joined] *= group_size;
    Dims order = OtherDims(std::ssize(parts), {split});
    order.insert(order.begin() + joined, split);
    return Reshape(parts).Transpose(order).Reshape(result);
  }

  // No chain reaches across it.
  ChainWriter& Barrier() { return Add("opt-barrier(", last(), ")"); }

  ChainWriter& Scale(double factor) { return Multiply(Constant(factor), {}); }

  // By a new parameter that has the dimensions `along`.
  ChainWriter& MultiplyByTable(const Dims& along) {
    return Multiply(Line(SelectDims(dims_, along), absl::StrCat("parameter(", ++tables_, ")")),
                    along);
  }

 private:
  const std::string& last() const { return last_; }

  std::string Line(const Dims& dims, const std::string& operation) {
    const char* type = is_real_ ? (is_double_ ? "f64" : "f32") : (is_double_ ? "c128" : "c64");
    absl::StrAppend(&body_, "  v", ++lines_, " = ", type, "[", absl::StrJoin(dims, ","), "] ",
                    operation, "\n");
    return absl::StrCat("v", lines_);
  }

  std::string Constant(double value) {
    return Line({},
                absl::StrCat("constant(", is_real_ ? "" : "(", value, is_real_ ? ")" : ", 0))"));
  }

  ChainWriter& Multiply(const std::string& factor, const Dims& along) {
    const std::string wide =
        Line(dims_, absl::StrCat("broadcast(", factor, "), dimensions=", DimsToString(along)));
    return Add("multiply(", last(), ", ", wide, ")");
  }

  template <typename... Parts>
  ChainWriter& Add(const Parts&... parts) {
    last_ = Line(dims_, absl::StrCat("$link(", Line(dims_, absl::StrCat(parts...)), ")"));
    return *this;
  }

  int ranks_;
  bool is_double_, is_real_;
  Dims dims_;
  std::string body_, last_, caller_;
  int lines_ = 0, tables_ = 0;
};

inline ChainWriter Slab(int ranks, int64_t rows, int64_t columns) {
  ChainWriter chain(ranks, {rows / ranks, columns});
  chain.Fft("FFT").AllToAll(1, 0).Transpose({1, 0}).Fft("FFT").Transpose({1, 0}).AllToAll(0, 1);
  return chain;
}

inline ChainWriter FourStep(int ranks, int64_t side) {
  ChainWriter chain(ranks, {side / ranks, side});
  chain.AllToAll(1, 0).Transpose({1, 0}).Fft("FFT").Reshape({side / ranks, 8, side / 8});
  chain.MultiplyByTable({0, 1}).MultiplyByTable({0, 2}).Reshape({side / ranks, side});
  chain.AllToAll(1, 0).Transpose({1, 0}).Fft("FFT").AllToAll(1, 0).Transpose({1, 0});
  return chain;
}

}  // namespace xla_like

#endif  // XLA_LIKE_TESTS_FFT_FUSION_CHAIN_WRITER_H_
