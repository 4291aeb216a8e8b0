// Times one transform of FFTW-MPI the way `xla_like fft --shape` times its own, and checks it.
//
//   fftw_mpi_driver WISDOM REPEATS fft|rfft natural|transposed LENGTH...
//
// It works out of place, which is faster, and may destroy its input.
// Build it with -DXL_DOUBLE for double precision. With 0 repeats it only plans, and saves WISDOM.

#include <fftw3-mpi.h>

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstdio>
#include <numbers>
#include <random>
#include <string>
#include <vector>

#ifdef XL_DOUBLE
#define XL_FFTW(name) fftw_##name
using Real = double;
#else
#define XL_FFTW(name) fftwf_##name
using Real = float;
#endif

namespace {

using Lengths = std::vector<ptrdiff_t>;

class Transform {
 public:
  Transform(Lengths lengths, bool is_real, bool transposed)
      : lengths_(lengths), spectrum_(lengths), is_real_(is_real), transposed_(transposed) {
    const int rank = static_cast<int>(lengths.size());
    const unsigned flags =
        FFTW_MEASURE | FFTW_DESTROY_INPUT | (transposed ? FFTW_MPI_TRANSPOSED_OUT : 0);
    if (is_real) spectrum_.back() = spectrum_.back() / 2 + 1;
    room_ = rank == 1
                ? XL_FFTW(mpi_local_size_1d)(lengths[0], MPI_COMM_WORLD, FFTW_FORWARD, flags,
                                             &input_rows_, &input_first_, &rows_, &first_)
                : XL_FFTW(mpi_local_size_transposed)(rank, spectrum_.data(), MPI_COMM_WORLD,
                                                     &input_rows_, &input_first_, &rows_, &first_);
    if (rank > 1 && !transposed) rows_ = input_rows_, first_ = input_first_;
    auto* const input = XL_FFTW(alloc_complex)(room_);
    auto* const output = XL_FFTW(alloc_complex)(room_);
    input_ = input[0];
    output_ = output[0];
    plan_ = is_real ? XL_FFTW(mpi_plan_dft_r2c)(rank, lengths.data(), input_, output,
                                                MPI_COMM_WORLD, flags)
                    : XL_FFTW(mpi_plan_dft)(rank, lengths.data(), input, output, MPI_COMM_WORLD,
                                            FFTW_FORWARD, flags);
  }

  bool planned() const { return plan_ != nullptr; }

  // Of the slowest rank.
  double SecondsOnRandomInput() const {
    const ptrdiff_t size = 2 * room_, drawn = std::min<ptrdiff_t>(size, 16381);
    std::minstd_rand engine(input_first_ + 1);
    std::generate_n(input_, drawn,
                    [&] { return std::uniform_real_distribution<Real>(-1, 1)(engine); });
    for (ptrdiff_t done = drawn; done < size; done += drawn) {
      std::copy_n(input_, std::min(drawn, size - done), input_ + done);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    const double start = MPI_Wtime();
    XL_FFTW(execute)(plan_);
    return Largest(MPI_Wtime() - start);
  }

  // The spectrum of an impulse at (1, 1, ...) is a wave with a different phase in each place.
  double LargestErrorOnImpulse() const {
    std::fill_n(input_, 2 * room_, 0);
    ptrdiff_t position = 1 - input_first_;
    for (size_t axis = 1; axis < lengths_.size(); ++axis) {
      position = position * spectrum_[axis] * (is_real_ && axis + 1 == lengths_.size() ? 2 : 1) + 1;
    }
    if (input_first_ <= 1 && 1 < input_first_ + input_rows_)
      input_[position * (is_real_ ? 1 : 2)] = 1;
    XL_FFTW(execute)(plan_);

    Lengths lengths = lengths_, sizes = spectrum_;
    if (transposed_) std::swap(lengths[0], lengths[1]), std::swap(sizes[0], sizes[1]);
    ptrdiff_t row = 1;
    for (size_t axis = 1; axis < sizes.size(); ++axis) row *= sizes[axis];
    double error = 0;
    for (ptrdiff_t i = 0; i < rows_ * row; i += 101) {
      double turns = 0;
      for (ptrdiff_t axis = std::ssize(sizes) - 1, rest = first_ * row + i; axis >= 0; --axis) {
        turns += static_cast<double>(rest % sizes[axis]) / lengths[axis];
        rest /= sizes[axis];
      }
      const std::complex<double> found(output_[2 * i], output_[2 * i + 1]);
      const double distance = std::abs(found - std::polar(1.0, -2 * std::numbers::pi * turns));
      error = std::isnan(distance) ? 1 : std::max(error, distance);
    }
    return Largest(error);
  }

 private:
  static double Largest(double value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return value;
  }

  Lengths lengths_, spectrum_;
  bool is_real_, transposed_;
  ptrdiff_t room_ = 0, input_rows_ = 0, input_first_ = 0, rows_ = 0, first_ = 0;
  Real *input_ = nullptr, *output_ = nullptr;
  XL_FFTW(plan) plan_ = nullptr;
};

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() < 5) return 2;
  Lengths lengths;
  for (size_t i = 4; i < words.size(); ++i) lengths.push_back(std::stol(words[i]));
  int rank = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  XL_FFTW(mpi_init)();
  XL_FFTW(import_wisdom_from_filename)(words[0].c_str());
  const Transform transform(lengths, words[2] == "rfft", words[3] == "transposed");
  if (!transform.planned()) MPI_Abort(MPI_COMM_WORLD, 1);

  std::vector<double> seconds(std::stoi(words[1]));
  if (seconds.empty()) {
    XL_FFTW(mpi_gather_wisdom)(MPI_COMM_WORLD);
    if (rank == 0) XL_FFTW(export_wisdom_to_filename)(words[0].c_str());
  } else {
    const double error = transform.LargestErrorOnImpulse();
    std::ranges::generate(seconds, [&] { return transform.SecondsOnRandomInput(); });
    std::ranges::sort(seconds);
    if (rank == 0)
      std::printf("{\"median_us\": %f, \"error\": %g}\n", 1e6 * seconds[seconds.size() / 2], error);
  }
  return MPI_Finalize();
}
