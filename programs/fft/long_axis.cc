// With N = N1 * N2, sample n = n1 * N2 + n2 and frequency k = k1 + N1 * k2, the transform is one
// along n1, a product with exp(-2 pi i k1 n2 / N), and one along n2. The label `first_` is n1 and
// then k1, and `second_` is n2 and then k2. At any time one is whole and the other is split.

#include "xla_like/programs/fft/long_axis.h"

#include "xla_like/core/alignment.h"
#include "xla_like/hlo/labelled/twiddles.h"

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
        rows_(decomposition_.passes.rows),
        columns_(decomposition_.passes.columns),
        length_(geometry_.signal[first_]),
        given_(geometry_.given[first_]),
        real_(first_ == geometry_.real_axis) {}

  void Transform(Array& x) {
    if (decomposition_.kind == FftDecomposition::kBluestein) return Bluestein(x);
    geometry_.inverse() ? InverseFourStep(x) : FourStep(x);
  }

 private:
  void FourStep(Array& x) {
    const Folding spectrum = decomposition_.spectrum;
    Fold(x, first_, second_, decomposition_.signal);
    Turn(x, first_, second_, rows_);
    ZeroBeyondInput(x, first_, second_, columns_);
    ForwardPasses(x, real_ ? FftType::kRfft : FftType::kFft, geometry_.scale());
    if (decomposition_.strided_spectrum) return PadToDeal(x, second_);
    real_ ? TurnHalfSpectrum(x) : Turn(x, first_, second_, rows_);
    Unfold(x, second_, first_, spectrum, /*is_real=*/false);
  }

  void InverseFourStep(Array& x) {
    if (decomposition_.strided_spectrum) {
      x.MoveLast({second_}).Slice(second_, 0, columns_);
    } else if (real_) {
      Fold(x, second_, first_, decomposition_.spectrum);
      TurnAndCompleteSpectrum(x);
    } else {
      Fold(x, second_, first_, decomposition_.spectrum);
      Turn(x, second_, first_, columns_);
      ZeroBeyondInput(x, second_, first_, rows_);
    }
    InversePasses(x, real_ ? FftType::kIrfft : FftType::kIfft, geometry_.scale());
    Turn(x, second_, first_, columns_);
    Unfold(x, first_, second_, decomposition_.signal, real_);
  }

  // As nk = (n^2 + k^2 - (k - n)^2) / 2, a transform of any length is a convolution between two
  // products with a chirp, and the convolution may be padded to a length that has factors.
  void Bluestein(Array& x) {
    const bool inverse = geometry_.inverse();
    const Folding input = inverse ? decomposition_.spectrum : decomposition_.signal;
    const Folding output = inverse ? decomposition_.signal : decomposition_.spectrum;
    const double sign = inverse ? 1 : -1;
    Fold(x, first_, second_, input);
    Turn(x, first_, second_, input.rows);
    ZeroBeyondInput(x, first_, second_, columns_);
    x.Convert(geometry_.complex_type());
    if (real_ && inverse) HalveUnpaired(x, Samples(input.rows));
    x.Apply(kMultiply, Chirp(Samples(input.rows), sign)).Resize(first_, input.rows, rows_);
    ForwardPasses(x, FftType::kFft, 1);
    x.Apply(kMultiply, ChirpSpectrum(-sign));
    InversePasses(x, FftType::kIfft, geometry_.scale() * (inverse ? (real_ ? 2.0 : 1.0) / length_ : 1));
    x.Slice(first_, 0, output.rows).Apply(kMultiply, Chirp(Samples(output.rows), sign));
    if (real_ && inverse) x.Apply(kReal);
    Turn(x, second_, first_, columns_);
    Unfold(x, first_, second_, output, real_ && inverse);
  }

  // From whole n1 to whole k2.
  void ForwardPasses(Array& x, FftType type, double scale) {
    x.Transform(type, {first_}, {rows_});
    Twiddle(x, first_, second_, -1, scale);
    Turn(x, second_, first_, columns_);
    x.Transform(FftType::kFft, {second_}, {columns_});
  }

  // From whole k2 to whole n1.
  void InversePasses(Array& x, FftType type, double scale) {
    x.Transform(FftType::kIfft, {second_}, {columns_});
    Twiddle(x, second_, first_, 1, scale);
    Turn(x, first_, second_, type == FftType::kIrfft ? half() : rows_);
    x.Transform(type, {first_}, {rows_});
  }

  // Reads a rank's stretch of the axis as rows of `matrix`.
  void Fold(Array& x, Label row, Label column, Folding matrix) const {
    x.Slice(first_, 0, CeilDiv(matrix.rows, ranks_) * matrix.columns)
        .Rename(first_, row)
        .Split(row, column, matrix.columns);
  }

  void Unfold(Array& x, Label row, Label column, Folding matrix, bool is_real) const {
    x.Merge(row, column).Rename(row, first_);
    x.Resize(first_, CeilDiv(matrix.rows, ranks_) * matrix.columns,
             decomposition_.room[first_] * (is_real ? 2 : 1));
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
    Array mirror = x;
    Turn(x.Slice(second_, 0, decomposition_.spectrum.rows), first_, second_, half());
    if (rows_ == half()) return;
    mirror.Reverse(second_).Slice(second_, 0, decomposition_.spectrum.rows);
    Turn(mirror, first_, second_, half());
    x.Append(first_, Conjugate(mirror.Slice(first_, 1, rows_ - half() + 1).Reverse(first_)));
  }

  // The way back: the stored half plus its mirror image. Column 0 is its own mirror image, and
  // doubling it does as well, since the last pass takes only its real part.
  void TurnAndCompleteSpectrum(Array& x) const {
    const int64_t stored = decomposition_.spectrum.rows;
    Array frequency = Split(second_, x.size(second_)).Apply(kMultiply, rows_);
    frequency.Apply(kAdd, Whole(first_, rows_));
    x.Where(Array(frequency).Compare(kLt, given_), Complex(0));
    HalveUnpaired(x, frequency);
    Array mirror = Conjugate(Array(x).Slice(first_, rows_ - half() + 1, rows_).Reverse(first_));
    x.Slice(first_, 0, half());
    x.Where(Whole(first_, half()).Compare(kGt, 0), Array(x).Apply(kMultiply, 2));
    Turn(x, second_, first_, stored);
    Turn(mirror.Pad(first_, 1, 0), second_, first_, stored);
    x.Resize(second_, stored, columns_)
        .Apply(kAdd, mirror.Resize(second_, stored, columns_).Reverse(second_));
  }

  // Frequencies 0 and N / 2 are their own mirror images.
  void HalveUnpaired(Array& x, Array frequency) const {
    Array paired = Array(frequency).Compare(kGt, 0);
    paired.Apply(kAnd, frequency.Apply(kMultiply, 2).Compare(kNe, length_));
    x.Where(paired, Array(x).Apply(kMultiply, 0.5));
  }

  // `row` is whole, and the input ends somewhere in the matrix.
  void ZeroBeyondInput(Array& x, Label row, Label column, int64_t columns) const {
    const int64_t rows = x.size(row);
    if (given_ % columns == 0) {
      x.Resize(row, given_ / columns, rows);
      return;
    }
    Array index = Split(column, x.size(column));
    index.Apply(kAdd, Whole(row, rows).Apply(kMultiply, columns));
    x.Where(index.Compare(kLt, given_), Array::Scalar(builder_, x.type(), 0));
  }

  void Twiddle(Array& x, Label whole, Label split, int64_t sign, double scale) const {
    MultiplyByTwiddles(x, whole, split, Rank(), sign * rows_ * columns_, scale);
  }

  // The transform of the chirp at the distances k - n, the negative ones wrapped around.
  Array ChirpSpectrum(double sign) {
    const int64_t outputs = (geometry_.inverse() ? geometry_.signal : geometry_.spectrum)[first_];
    Array distance = Samples(rows_);
    distance.Where(Array(distance).Compare(kLt, outputs),
                   Array(distance).Apply(kSubtract, static_cast<double>(rows_) * columns_));
    Array chirp = Chirp(distance.Apply(kAbs), sign);
    ForwardPasses(chirp, FftType::kFft, 1);
    return chirp;
  }

  // exp(sign pi i n^2 / N). The square is reduced in integers, where that is exact.
  Array Chirp(Array n, double sign) const {
    n.Convert(ElementType::kU64).Apply(kMultiply, n).Apply(kRemainder, 2.0 * length_);
    return Polar(n.Convert(ElementType::kF64).Apply(kMultiply, sign / (2.0 * length_)), 1, geometry_.complex_type());
  }

  static Array Conjugate(const Array& x) {
    return Array(x).Apply(kReal).Apply(kComplex, Array(x).Apply(kImag).Apply(kNegate));
  }

  // Indices are f64, which holds them exactly.
  Array Whole(Label label, int64_t size) const {
    return Array::Iota(builder_, ElementType::kF64, label, size);
  }
  Array Rank() const {
    return Array(builder_, builder_.Op(kReplicaId, {}), {}).Convert(ElementType::kF64);
  }
  Array Split(Label label, int64_t block) const {
    return Whole(label, block)
        .Apply(kAdd, Rank().Apply(kMultiply, block));
  }
  // n, for this rank's n2 and the first `rows` of n1.
  Array Samples(int64_t rows) const {
    return Split(second_, CeilDiv(columns_, ranks_))
        .Apply(kAdd, Whole(first_, rows).Apply(kMultiply, columns_));
  }

  Array Complex(double value) const {
    return Array::Scalar(builder_, geometry_.complex_type(), value);
  }
  int64_t half() const { return rows_ / 2 + 1; }

  HloBuilder& builder_;
  const FftGeometry& geometry_;
  const Decomposition& decomposition_;
  const int ranks_;
  const Label first_, second_;
  const int64_t rows_, columns_;  // N1 and N2, of the convolution if there is one.
  const int64_t length_, given_;
  const bool real_;
};

}  // namespace

void TransformLongAxis(const FftPlan& plan, labelled::LabelledArray& x) {
  LongAxis(x.builder(), plan).Transform(x);
}

}  // namespace xla_like::programs
