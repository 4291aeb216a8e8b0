#include "xla_like/backends/cpu/kernels/fft/multiplier.h"

#include <algorithm>
#include <complex>
#include <cstring>
#include <utility>

#include "xla_like/backends/cpu/kernels/fft/tile_transform.h"
#include "xla_like/backends/cpu/kernels/fft/transfer_tables.h"

namespace xla_like::kernels::fft {
namespace {

template <typename Real>
std::vector<std::byte> Tabulate(const Twiddles& twiddles) {
  std::vector<std::complex<Real>> values;
  for (int64_t row = 0, step = 0; row < twiddles.rows; ++row) {
    for (int64_t column = 0, power = 0; column < twiddles.columns; ++column) {
      values.emplace_back(Root(power, twiddles.order));
      power = (power + step) % twiddles.order;
    }
    step = (step + twiddles.step) % twiddles.order;
  }
  const std::span<const std::byte> bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

}  // namespace

Multiplier::Multiplier(const Chain& chain, const Table& table, Digit lane,
                       std::span<const int32_t> places)
    : kernels_(TileKernelsFor(chain.element_bytes)),
      layout_(ArrayLayout::RowMajor(chain.digits, table.digits, chain.element_bytes)),
      in_line_(kLineBytes / chain.element_bytes) {
  if (const auto* twiddles = std::get_if<Twiddles>(&table.array)) {
    twiddles_ = chain.element_bytes == sizeof(std::complex<float>) ? Tabulate<float>(*twiddles)
                                                                   : Tabulate<double>(*twiddles);
  } else {
    operand_ = std::get<const HloInstruction*>(table.array)->parameter_number();
  }
  const ArrayLayout distinct =
      ArrayLayout::RowMajor(chain.digits, Common(table.digits, table.axis), kLineBytes);
  scratch_bytes_ = distinct.bytes;
  std::vector<TransferEntry> entries;
  std::vector<std::pair<int32_t, int32_t>> products;
  std::vector<bool> loaded(distinct.bytes / kLineBytes);
  for (int64_t i = 0; i < std::ssize(places); ++i) {
    const auto place = static_cast<int32_t>(distinct.OffsetOf(chain.digits, table.axis, i));
    products.emplace_back(places[i], place);
    if (loaded[place / kLineBytes]) continue;
    loaded[place / kLineBytes] = true;
    entries.push_back({layout_.OffsetOf(chain.digits, table.axis, i), place});
  }
  load_ = MakeTransfer(std::move(entries), layout_[lane].stride, chain.element_bytes);
  std::ranges::sort(products);
  for (const auto& [place, factor] : products) {
    products_.first.push_back(place);
    products_.second.push_back(factor);
  }
}

void Multiplier::Run(const Band& factors, const std::byte* const* operands, std::byte* tile) const {
  if (factors.lanes < in_line_) std::memset(factors.tiles, 0, scratch_bytes_);
  kernels_.load(load_, factors, twiddles_.empty() ? operands[operand_] : twiddles_.data());
  kernels_.multiply(products_, tile, factors.tiles);
}

}  // namespace xla_like::kernels::fft
