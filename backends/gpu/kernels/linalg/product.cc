#include "xla_like/backends/gpu/kernels/linalg/product.h"

#include <algorithm>
#include <functional>
#include <limits>

#include "xla_like/backends/common/array_layout.h"
#include "xla_like/backends/common/patterns.h"
#include "xla_like/backends/gpu/kernels/codegen/scalar_code.h"
#include "xla_like/backends/gpu/kernels/ops/window_place.h"
#include "xla_like/core/alignment.h"

namespace xla_like::kernels::cuda {
namespace {

using absl::StrCat;

// Some dimensions of an array, which one variable counts through.
struct Walk {
  Walk(const Shape& shape, DimSpan dimensions)
      : dims(SelectDims(shape.dims(), dimensions)),
        strides(SelectDims(RowMajorStrides(shape.dims()), dimensions)) {}

  std::string Offset(absl::string_view variable) const {
    return OffsetAt(CoordinatesOf(variable, dims), strides, "Index");
  }

  // Of the dimension that changes fastest.
  int64_t step() const {
    for (size_t i = dims.size(); i-- > 0;) {
      if (dims[i] > 1) return strides[i];
    }
    return std::numeric_limits<int64_t>::max();
  }

  Dims dims, strides;
};

struct Products {
  int64_t groups, rows, columns, depth;
  bool is_left_along_depth, is_right_along_depth;
  Window window;
  // These define `is_inside` and `offset` from `group`, `i` and `k`.
  std::function<void(KernelSource&)> left, right;
  // An offset from `group`, `row` and `column`.
  std::string result;
};

class ProductCompiler {
 public:
  ProductCompiler(const HloInstruction& instruction, Products products, GpuKernel& kernel)
      : instruction_(instruction),
        type_(AccumulationType(instruction)),
        products_(std::move(products)),
        kernel_(kernel) {}

  void Compile() {
    constexpr int64_t kSide = 16, kMinTiled = 8, kMinSpan = 256, kBusyBlocks = 512;
    const int64_t most = ByteWidth(type_) > 8 ? 2 : 4;
    const int64_t rows_each = std::min(PowerOfTwoFor(CeilDiv(products_.rows, kSide)), 2 * most);
    const int64_t columns_each = std::min(PowerOfTwoFor(CeilDiv(products_.columns, kSide)), most);
    const bool is_tiled = std::min(products_.rows, products_.columns) >= kMinTiled;
    const int64_t tiles = is_tiled ? products_.groups * CeilDiv(products_.rows, kSide * rows_each) *
                                         CeilDiv(products_.columns, kSide * columns_each)
                                   : CeilDiv(sums(), kThreads);
    const int64_t step = kCacheLineBytes / ByteWidth(type_);
    const int64_t parts =
        is_tiled ? CeilDiv(kBusyBlocks, tiles) : CeilDiv(kBusyThreads / 4, sums());
    const int64_t span = RoundUp(std::max(CeilDiv(products_.depth, parts), kMinSpan), step);
    splits_ = CeilDiv(products_.depth, span);
    if (splits_ > 1) partials_ = kernel_.ReserveScratch(splits_ * sums() * ByteWidth(type_));

    KernelSource source = Begin();
    source.Add("using Count = Index;\nstruct S {\nusing Index = Count;\nusing Value = $0;",
               StorageOf(type_));
    source.AddConstants({{"kThreads", kThreads},
                         {"kGroups", products_.groups},
                         {"kRows", products_.rows},
                         {"kColumns", products_.columns},
                         {"kDepth", products_.depth},
                         {"kSplits", splits_},
                         {"kSpan", span},
                         {"kStep", step},
                         {"kRowsEach", rows_each},
                         {"kColumnsEach", columns_each},
                         {"kLeftAlongDepth", products_.is_left_along_depth},
                         {"kRightAlongDepth", products_.is_right_along_depth}});
    AddAccessors(source);
    source.Add("};");
    source.AddRun(is_tiled ? "MultiplyTiles<S>(p);" : "MultiplyDirectly<S>(p);");
    kernel_.AddLaunch("product", source,
                      is_tiled ? tiles * splits_ : CeilDiv(sums() * splits_, kThreads));
    if (splits_ > 1) AddSumOfSplits();
  }

 private:
  int64_t sums() const { return instruction_.shape().element_count(); }

  KernelSource Begin() const {
    KernelSource source;
    AddWindowTypes(source, instruction_.operand(0)->shape(), products_.window,
                   std::max(instruction_.operand(1)->shape().element_count(), sums() * splits_));
    AddConversion(source, "Narrow", type_, instruction_.shape().type());
    return source;
  }

  std::string ResultAt(KernelSource& source, absl::string_view offset) const {
    return ElementAt(source, Place::Result(0), instruction_.shape().type(), offset);
  }

  void AddAccessors(KernelSource& source) const {
    for (const int side : {0, 1}) {
      const ElementType type = instruction_.operand(side)->shape().type();
      source.Add("static");
      AddConversion(source, StrCat("Widen", side), type, type_);
      source.Add("static XL_INLINE Value $0(Arrays p, Index group, Index i, Index k) {",
                 side == 0 ? "Left" : "Right");
      (side == 0 ? products_.left : products_.right)(source);
      // Padding reads the first element, so that no branch keeps the loads apart.
      source.Add("const Value value = Widen$0($1);\nreturn is_inside ? value : Value{};\n}", side,
                 ElementAt(source, Place::Operand(side), type, "is_inside ? offset : 0"));
    }
    source.Add(
        "static XL_INLINE void Store(Arrays p, Index split, Index group, Index row, Index column, "
        "Value sum) {");
    source.Add("const Index offset = $0;", products_.result);
    if (splits_ == 1) return source.Add("$0 = Narrow(sum);\n}", ResultAt(source, "offset"));
    source.Add("$0 = sum;\n}",
               ElementAt(source, partials_, type_, StrCat("split * ", sums(), " + offset")));
  }

  void AddSumOfSplits() {
    KernelSource source = Begin();
    source.AddRun(
        absl::Substitute(R"(const Index i = Index(blockIdx.x) * $0 + threadIdx.x;
if (i >= $1) return;
$2 sum = {};
#pragma unroll 16
for (Index split = 0; split < $3; ++split) sum = Sum<$4>(sum, $5);
$6 = Narrow(sum);)",
                         kThreads, sums(), StorageOf(type_), splits_, ElementTypeName(type_),
                         ElementAt(source, partials_, type_, StrCat("split * ", sums(), " + i")),
                         ResultAt(source, "i")));
    kernel_.AddLaunch("sum_splits", source, CeilDiv(sums(), kThreads));
  }

  const HloInstruction& instruction_;
  const ElementType type_;
  const Products products_;
  GpuKernel& kernel_;
  int64_t splits_ = 1;
  Place partials_;
};

// The distance between the shares that groups have of a dimension.
int64_t GroupStride(const Shape& shape, int64_t dimension, int64_t groups) {
  return shape.dim(dimension) / groups * RowMajorStrides(shape.dims())[dimension];
}

}  // namespace

void CompileConvolution(const HloInstruction& convolution, GpuKernel& kernel) {
  const Convolution& numbers = convolution.convolution();
  const Shape &input = convolution.operand(0)->shape(), &filters = convolution.operand(1)->shape();
  const Shape& output = convolution.shape();
  const int64_t groups = numbers.feature_group_count * numbers.batch_group_count;
  const int64_t divided =
      numbers.batch_group_count > 1 ? numbers.input_batch : numbers.input_feature;
  // A row is a batch element and a window. The depth is a place in the window and a feature.
  const Walk rows(output, JoinDims({numbers.output_batch}, numbers.output_spatial));
  const Walk depth(filters, JoinDims(numbers.kernel_spatial, {numbers.kernel_input_feature}));
  const Walk spatial(input, numbers.input_spatial), batch(input, {numbers.input_batch});
  const Walk feature(input, {numbers.input_feature}),
      columns(filters, {numbers.kernel_output_feature});
  const int64_t width = columns.dims[0] / groups;

  const auto left = [&](KernelSource& source) {
    const std::vector<std::string> row = source.AddCoordinates("r", "i", rows.dims);
    std::vector<std::string> place = source.AddCoordinates("d", "k", depth.dims);
    for (size_t i = 0; i < numbers.window.size(); ++i) {
      if (numbers.window[i].reversal) place[i] = StrCat(depth.dims[i] - 1, " - ", place[i]);
    }
    AddWindowPlace(source, numbers.window, spatial.dims, spatial.strides,
                   absl::MakeSpan(row).subspan(1), place);
    source.Add("offset += group * $0 + $1 * $2 + $3 * $4;", GroupStride(input, divided, groups),
               row[0], batch.strides[0], place.back(), feature.strides[0]);
  };
  const auto right = [&](KernelSource& source) {
    source.Add("const bool is_inside = true;\nconst Index offset = (group * $0 + i) * $1 + $2;",
               width, columns.strides[0], depth.Offset("k"));
  };
  const std::string result =
      absl::Substitute("(group * $0 + column) * $1 + $2", width,
                       RowMajorStrides(output.dims())[numbers.output_feature], rows.Offset("row"));
  ProductCompiler(convolution,
                  {groups, Product(rows.dims), width, Product(depth.dims),
                   feature.step() < std::min(spatial.step(), batch.step()),
                   depth.step() < columns.step(), numbers.window, left, right, result},
                  kernel)
      .Compile();
}

void CompileDot(const HloInstruction& dot, GpuKernel& kernel) {
  struct Side {
    Side(const Shape& shape, DimSpan batch_dims, DimSpan contracting)
        : batch(shape, batch_dims),
          free(shape, OtherDims(shape.rank(), batch_dims, contracting)),
          depth(shape, contracting) {}

    void operator()(KernelSource& source) const {
      source.Add("const bool is_inside = true;\nconst Index offset = $0 + $1 + $2;",
                 batch.Offset("group"), free.Offset("i"), depth.Offset("k"));
    }
    bool is_along_depth() const { return depth.step() < free.step(); }

    Walk batch, free, depth;
  };
  const Side left(dot.operand(0)->shape(), dot.dot().lhs_batch, dot.dot().lhs_contracting);
  const Side right(dot.operand(1)->shape(), dot.dot().rhs_batch, dot.dot().rhs_contracting);
  const int64_t rows = Product(left.free.dims), columns = Product(right.free.dims);
  ProductCompiler(dot,
                  {Product(left.batch.dims),
                   rows,
                   columns,
                   Product(left.depth.dims),
                   left.is_along_depth(),
                   right.is_along_depth(),
                   {},
                   left,
                   right,
                   StrCat("(group * ", rows, " + row) * ", columns, " + column")},
                  kernel)
      .Compile();
}

}  // namespace xla_like::kernels::cuda
