#include "xla_like/backends/cpu/simd/narrow_float_arrays.h"

#include <array>
#include <bit>
#include <mutex>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/simd/narrow_float_arrays.cc"
#include "hwy/foreach_target.h"
#include "hwy/highway.h"
#include "xla_like/backends/cpu/simd/narrow_float-inl.h"

HWY_BEFORE_NAMESPACE();
namespace xla_like::HWY_NAMESPACE {
namespace {

// Calls step(d, i) for whole vectors, then for single lanes.
template <typename Step>
HWY_INLINE void ForEachVector(int64_t count, const Step& step) {
  const hn::ScalableTag<float> d;
  const auto lanes = static_cast<int64_t>(hn::Lanes(d));
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes) step(d, i);
  for (; i < count; ++i) step(hn::CappedTag<float, 1>(), i);
}

template <ElementType kType>
void Widen(const void* from, float* to, int64_t count) {
  ForEachVector(count, [=](auto d, int64_t i) HWY_ATTR {
    hn::StoreU(LoadWidened<kType>(d, static_cast<const uint16_t*>(from) + i), d, to + i);
  });
}

template <ElementType kType>
void Narrow(const float* from, void* to, int64_t count) {
  ForEachVector(count, [=](auto d, int64_t i) HWY_ATTR {
    StoreNarrowed<kType>(hn::LoadU(d, from + i), d, static_cast<uint16_t*>(to) + i);
  });
}

void WidenHalves(ElementType type, const void* from, float* to, int64_t count) {
  (type == ElementType::kF16 ? Widen<ElementType::kF16> : Widen<ElementType::kBF16>)(from, to,
                                                                                     count);
}

void NarrowToHalves(ElementType type, const float* from, void* to, int64_t count) {
  (type == ElementType::kF16 ? Narrow<ElementType::kF16> : Narrow<ElementType::kBF16>)(from, to,
                                                                                       count);
}

void WidenBytes(const float* table, const uint8_t* from, float* to, int64_t count) {
  ForEachVector(count, [=](auto d, int64_t i) HWY_ATTR {
    const auto bytes = hn::LoadU(hn::Rebind<uint8_t, decltype(d)>(), from + i);
    const auto indices = hn::PromoteTo(hn::RebindToSigned<decltype(d)>(), bytes);
    hn::StoreU(hn::GatherIndex(d, table, indices), d, to + i);
  });
}

// Rounding to odd at 16 bits first changes no result, since these types have at least two bits of
// mantissa fewer than that keeps.
void NarrowToBytes(const uint32_t* table, const float* from, uint8_t* to, int64_t count) {
  ForEachVector(count, [=](auto d, int64_t i) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(d)> du;
    const auto bits = hn::BitCast(du, hn::LoadU(d, from + i));
    const auto low = hn::Set(du, 0xffff);
    const auto odd = hn::ShiftRight<16>(hn::Or(bits, hn::Add(hn::And(bits, low), low)));
    const auto codes =
        hn::GatherIndex(du, table, hn::BitCast(hn::RebindToSigned<decltype(d)>(), odd));
    const hn::Rebind<uint8_t, decltype(d)> d8;
    hn::StoreU(hn::TruncateTo(d8, codes), d8, to + i);
  });
}

}  // namespace
}  // namespace xla_like::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace xla_like {
namespace {

HWY_EXPORT(WidenHalves);
HWY_EXPORT(NarrowToHalves);
HWY_EXPORT(WidenBytes);
HWY_EXPORT(NarrowToBytes);

constexpr int kFirstByteFloat = static_cast<int>(ElementType::kF4E2M1FN);
constexpr int kNumByteFloats = static_cast<int>(ElementType::kF16) - kFirstByteFloat;

// A table for each one-byte float, filled on first use with entry(index).
template <typename Value, size_t kSize, typename Entry>
const Value* TableFor(ElementType type, const Entry& entry) {
  static std::array<std::once_flag, kNumByteFloats> filled;
  static std::array<std::array<Value, kSize>, kNumByteFloats> tables;
  const int which = static_cast<int>(type) - kFirstByteFloat;
  std::call_once(filled[which], [&] {
    for (uint32_t index = 0; index < kSize; ++index) tables[which][index] = entry(index);
  });
  return tables[which].data();
}

}  // namespace

void WidenToF32(ElementType type, const void* from, float* to, int64_t count) {
  if (ByteWidth(type) == 2) return HWY_DYNAMIC_DISPATCH(WidenHalves)(type, from, to, count);
  const float* table =
      TableFor<float, 256>(type, [type](uint32_t bits) { return DecodeNarrowFloat(type, bits); });
  HWY_DYNAMIC_DISPATCH(WidenBytes)(table, static_cast<const uint8_t*>(from), to, count);
}

void NarrowFromF32(ElementType type, const float* from, void* to, int64_t count) {
  if (ByteWidth(type) == 2) return HWY_DYNAMIC_DISPATCH(NarrowToHalves)(type, from, to, count);
  const uint32_t* table = TableFor<uint32_t, 65536>(type, [type](uint32_t high_bits) {
    return EncodeNarrowFloat(type, std::bit_cast<float>(high_bits << 16));
  });
  HWY_DYNAMIC_DISPATCH(NarrowToBytes)(table, from, static_cast<uint8_t*>(to), count);
}

}  // namespace xla_like
#endif  // HWY_ONCE
