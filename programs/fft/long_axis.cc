// With N = N1 * N2, sample n = n1 * N2 + n2 and frequency k = k1 + N1 * k2, the transform is one
// along n1, a product with exp(-2 pi i k1 n2 / N), and one along n2. The label `first_` is n1 and
// then k1, and `second_` is n2 and then k2. At any time one is whole and the other is split.

#include "xla_like/programs/fft/long_axis.h"

#include "xla_like/core/alignment.h"
#include "xla_like/hlo/labelled/twiddles.h"
#include "xla_like/programs/fft/chirp.h"

namespace xla_like::programs {
namespace {

using enum HloOpcode;
using enum ComparisonDirection;
using labelled::Label;
using Array = labelled::LabelledArray;

class LongAxis {
 public:
  LongAxis(HloBuilder& builder, const FftPlan& plan)
      : builder_(builder),
        geometry_(plan.geometry),
        decomposition_(plan.decomposition),
        ranks_(plan.ranks),
        first_(decomposition_.axes[0]),
        second_(FoldLabel(plan)),
        spare_(second_ + 1),
        rows_(decomposition_.passes.rows),
        columns_(decomposition_.passes.columns),
        length_(geometry_.signal[first_]),
        given_(geometry_.given[first_]),
        real_(first_ == geometry_.real_axis) {}

  void Transform(Array& x) const {
    if (decomposition_.kind == FftDecomposition::kBluestein) return Bluestein(x);
    geometry_.inverse() ? InverseFourStep(x) : FourStep(x);
  }

 private:
  void FourStep(Array& x) const {
    FoldInput(x, first_, second_, decomposition_.signal);
    Turn(x, first_, second_, rows_);
    ForwardPasses(x, real_ ? FftType::kRfft : FftType::kFft, geometry_.scale());
    if (decomposition_.strided_spectrum) return PadToDeal(x, second_);
    real_ ? TurnHalfSpectrum(x) : Turn(x, first_, second_, rows_);
    Unfold(x, second_, first_, decomposition_.spectrum);
  }

  void InverseFourStep(Array& x) const {
    if (decomposition_.strided_spectrum) {
      x.MoveLast({second_}).Slice(second_, 0, columns_);
    } else {
      FoldInput(x, second_, first_, decomposition_.spectrum);
      real_ ? TurnAndCompleteSpectrum(x) : Turn(x, second_, first_, columns_);
    }
    InversePasses(x, real_ ? FftType::kIrfft : FftType::kIfft, geometry_.scale());
    Turn(x, second_, first_, columns_);
    Unfold(x, first_, second_, decomposition_.signal);
  }

  // As nk = (n^2 + k^2 - (k - n)^2) / 2, a transform of any length is a convolution between two
  // products with a chirp, and the convolution may be padded to a length that has factors.
  void Bluestein(Array& x) const {
    const bool inverse = geometry_.inverse();
    const Folding input = inverse ? decomposition_.spectrum : decomposition_.signal;
    const Folding output = inverse ? decomposition_.signal : decomposition_.spectrum;
    FoldInput(x, first_, second_, input);
    Turn(x, first_, second_, input.rows);
    x.Convert(geometry_.complex_type()).Resize(first_, input.rows, rows_);
    Array even = HalfOfConvolution(x, 0);
    x = even.Apply(kAdd, HalfOfConvolution(x, 1)).Slice(first_, 0, output.rows);
    if (real_ && inverse) x.Apply(kReal);
    Turn(x, second_, first_, columns_);
    Unfold(x, first_, second_, output);
  }

  // The convolution has the length 2 * N1 * N2. Taking its even and its odd frequencies in turn
  // keeps every array as small as the input.
  Array HalfOfConvolution(const Array& input, int parity) const {
    const int64_t period = geometry_.inverse() ? 2 * length_ : -2 * length_;
    const double slope = parity / (2.0 * rows_ * columns_);
    const ChirpMatrix chirps(first_, spare_, rows_, columns_,
                             OwnIndices(second_, CeilDiv(columns_, ranks_)), input.type());
    Array filter = chirps.Sum({-period, -slope}, {-period, -slope, rows_ * columns_});
    ForwardPasses(filter, FftType::kFft, 1);
    Array x = chirps.Times(input, {period, -slope}, 1);
    ForwardPasses(x, FftType::kFft, 1);
    InversePasses(x.Apply(kMultiply, filter), FftType::kIfft, 1);
    const double divisor = geometry_.inverse() ? length_ / (real_ ? 2.0 : 1.0) : 1;
    return chirps.Times(x, {period, slope}, geometry_.scale() / divisor / 2);
  }

  // From whole n1 to whole k2.
  void ForwardPasses(Array& x, FftType type, double scale) const {
    x.Transform(type, {first_}, {rows_});
    Twiddle(x, first_, second_, -1, scale);
    Turn(KeepApart(x), second_, first_, columns_);
    x.Transform(FftType::kFft, {second_}, {columns_});
  }

  // From whole k2 to whole n1.
  void InversePasses(Array& x, FftType type, double scale) const {
    x.Transform(FftType::kIfft, {second_}, {columns_});
    Twiddle(x, second_, first_, 1, scale);
    Turn(KeepApart(x), first_, second_, type == FftType::kIrfft ? half() : rows_);
    x.Transform(type, {first_}, {rows_});
  }

  // Fused with no exchange between them, a real pass and a complex one would need a third buffer.
  Array& KeepApart(Array& x) const {
    return ranks_ == 1 && real_ ? x.Apply(kOptimizationBarrier) : x;
  }

  // Reads a rank's stretch of the axis as rows of `matrix`, with zeros beyond the input.
  void FoldInput(Array& x, Label row, Label column, Folding matrix) const {
    const int64_t block = CeilDiv(matrix.rows, ranks_) * matrix.columns;
    x.Slice(first_, 0, block);
    if (given_ < matrix.rows * matrix.columns) {
      x.Where(OwnIndices(first_, block).Compare(kLt, given_), Array::Scalar(builder_, x.type(), 0));
    }
    if (real_ && geometry_.inverse()) {
      // The other frequencies stand for their mirror images too; 0 and N / 2 are their own.
      Array paired = OwnIndices(first_, block).Compare(kGt, 0);
      paired.Apply(kAnd, OwnIndices(first_, block).Compare(kNe, length_ / 2.0));
      x.Where(paired, Array(x).Apply(kMultiply, 0.5));
    }
    x.Rename(first_, row).Split(row, column, matrix.columns);
  }

  void Unfold(Array& x, Label row, Label column, Folding matrix) const {
    const int64_t room = decomposition_.room[first_] * (real_ && geometry_.inverse() ? 2 : 1);
    // Whole rows of padding cost no pass of their own.
    const int64_t rows = x.size(row);
    if (room % matrix.columns == 0) x.Resize(row, rows, room / matrix.columns);
    x.Merge(row, column).Rename(row, first_);
    x.Resize(first_, x.size(first_), room);
  }

  void PadToDeal(Array& x, Label label) const {
    x.Resize(label, x.size(label), RoundUp(x.size(label), ranks_));
  }

  // Makes `gathered` whole, with its true size, and splits the other label.
  void Turn(Array& x, Label gathered, Label split, int64_t size) const {
    PadToDeal(x, split);
    x.Exchange(gathered, split, {ranks_}).MoveLast({gathered}).Slice(gathered, 0, size);
  }

  // The first pass of a real transform gives only k1 up to N1 / 2. The others follow from
  // X[k1, k2] = conj X[N1 - k1, N2 - 1 - k2], and only the lower half of k2 is wanted.
  void TurnHalfSpectrum(Array& x) const {
    const int64_t stored = decomposition_.spectrum.rows;
    Array mirror = Conjugate(Array(x).Reverse(second_).Slice(second_, 0, stored));
    TurnBoth(x.Slice(second_, 0, stored), mirror, first_, second_, half());
    x.Append(first_, mirror.Slice(first_, 1, rows_ - half() + 1).Reverse(first_));
  }

  // The way back: the stored half plus its mirror image. Column 0 is its own mirror image, and
  // doubling it does as well, since the last pass takes only its real part.
  void TurnAndCompleteSpectrum(Array& x) const {
    const int64_t stored = decomposition_.spectrum.rows;
    Array mirror = Conjugate(Array(x).Slice(first_, rows_ - half() + 1, rows_).Reverse(first_));
    x.Slice(first_, 0, half());
    x.Where(Indices(first_, half()).Compare(kGt, 0), Array(x).Apply(kMultiply, 2));
    TurnBoth(x, mirror.Pad(first_, 1, 0), second_, first_, stored);
    x.Resize(second_, stored, columns_)
        .Apply(kAdd, mirror.Resize(second_, stored, columns_).Reverse(second_));
  }

  // Two arrays of one shape, in one exchange.
  void TurnBoth(Array& x, Array& y, Label gathered, Label split, int64_t size) const {
    for (Array* part : {&x, &y}) PadToDeal(part->Split(gathered, spare_, 1), split);
    x.Append(spare_, y).Exchange(gathered, split, {ranks_}).Slice(gathered, 0, size);
    y = Array(x).Slice(spare_, 1, 2).Merge(gathered, spare_);
    x.Slice(spare_, 0, 1).Merge(gathered, spare_);
  }

  void Twiddle(Array& x, Label whole, Label split, int64_t sign, double scale) const {
    MultiplyByTwiddles(x, whole, split, Rank(), ranks_, sign * rows_ * columns_, scale);
  }

  static Array Conjugate(const Array& x) {
    return Array(x).Apply(kReal).Apply(kComplex, Array(x).Apply(kImag).Apply(kNegate));
  }

  // Indices are f64, which holds them exactly.
  Array Indices(Label label, int64_t size) const {
    return Array::Iota(builder_, ElementType::kF64, label, size);
  }
  Array Rank() const {
    return Array(builder_, builder_.Op(kReplicaId, {}), {}).Convert(ElementType::kF64);
  }
  Array OwnIndices(Label label, int64_t block) const {
    return Indices(label, block).Apply(kAdd, Rank().Apply(kMultiply, block));
  }
  int64_t half() const { return rows_ / 2 + 1; }

  HloBuilder& builder_;
  const FftGeometry& geometry_;
  const Decomposition& decomposition_;
  const int ranks_;
  const Label first_, second_, spare_;
  const int64_t rows_, columns_;  // N1 and N2, of half the convolution if there is one.
  const int64_t length_, given_;
  const bool real_;
};

}  // namespace

void TransformLongAxis(const FftPlan& plan, labelled::LabelledArray& x) {
  LongAxis(x.builder(), plan).Transform(x);
}

}  // namespace xla_like::programs
