#include "xla_like/hlo/proto/attribute_messages.h"

#include "xla_like/core/status.h"

namespace xla_like::hlo_proto {
namespace {

// Each of these tells `visit` which field holds which member, for both directions.
template <typename Visit>
void Bind(WindowDimension& x, const Visit& visit) {
  namespace fields = pb::WindowDimension;
  visit(fields::size, x.size);
  visit(fields::stride, x.stride);
  visit(fields::padding_low, x.padding_low);
  visit(fields::padding_high, x.padding_high);
  visit(fields::window_dilation, x.window_dilation);
  visit(fields::base_dilation, x.base_dilation);
  visit(fields::window_reversal, x.reversal);
}

template <typename Visit>
void Bind(Convolution& x, const Visit& visit) {
  namespace fields = pb::ConvolutionDimensionNumbers;
  visit(fields::kernel_input_feature_dimension, x.kernel_input_feature);
  visit(fields::kernel_output_feature_dimension, x.kernel_output_feature);
  visit(fields::kernel_spatial_dimensions, x.kernel_spatial);
  visit(fields::input_batch_dimension, x.input_batch);
  visit(fields::input_feature_dimension, x.input_feature);
  visit(fields::input_spatial_dimensions, x.input_spatial);
  visit(fields::output_batch_dimension, x.output_batch);
  visit(fields::output_feature_dimension, x.output_feature);
  visit(fields::output_spatial_dimensions, x.output_spatial);
}

template <typename Visit>
void Bind(PaddingDimension& x, const Visit& visit) {
  visit(pb::PaddingConfigDimension::edge_padding_low, x.low);
  visit(pb::PaddingConfigDimension::edge_padding_high, x.high);
  visit(pb::PaddingConfigDimension::interior_padding, x.interior);
}

template <typename Visit>
void Bind(IdPairs::value_type& x, const Visit& visit) {
  visit(pb::SourceTarget::source, x.first);
  visit(pb::SourceTarget::target, x.second);
}

struct SliceDimension {
  int64_t start, limit, stride;
};

template <typename Visit>
void Bind(SliceDimension& x, const Visit& visit) {
  visit(pb::SliceDimensions::start, x.start);
  visit(pb::SliceDimensions::limit, x.limit);
  visit(pb::SliceDimensions::stride, x.stride);
}

struct MemberDecoder {
  void operator()(const Field& field, int64_t& value) const { value = in.Int(field); }
  void operator()(const Field& field, bool& value) const { value = in.Bool(field); }
  void operator()(const Field& field, Dims& value) const { value = in.Ints(field); }
  Message& in;
};

struct MemberEncoder {
  void operator()(const Field& field, int64_t value) const { out.Int(field, value); }
  void operator()(const Field& field, const Dims& value) const { out.Ints(field, value); }
  Encoder& out;
};

template <typename T>
void DecodeList(Message& in, const Field& field, int64_t most, std::vector<T>& items) {
  in.Each(field, most, [&](Message& item) { Bind(items.emplace_back(), MemberDecoder{item}); });
}

template <typename T>
void EncodeItem(Encoder& out, const Field& field, T item) {
  out.Nested(field, [&] { Bind(item, MemberEncoder{out}); });
}

template <typename T>
void EncodeList(Encoder& out, const Field& field, const std::vector<T>& items) {
  for (const T& item : items) EncodeItem(out, field, item);
}

}  // namespace

void DecodeValue(Message& parent, const Field& field, Window& window) {
  Message in(parent, field);
  DecodeList(in, pb::Window::dimensions, kMaxRank, window);
}

void EncodeValue(Encoder& out, const Field& field, const Window& window) {
  out.Nested(field, [&] { EncodeList(out, pb::Window::dimensions, window); });
}

void DecodeValue(Message& parent, const Field& field, Convolution& labels) {
  Message in(parent, field);
  Bind(labels, MemberDecoder{in});
  // Text cannot spell any others, so the verifier and the printer count on it.
  const auto check = [&](int64_t first, int64_t second, Dims places) {
    places.insert(places.begin(), {first, second});
    if (IsPermutation(places, std::ssize(places))) return;
    in.Fail(InvalidArgument("expected ", field.name, " to name each dimension once, found ",
                            DimsToString(places)));
  };
  check(labels.input_batch, labels.input_feature, labels.input_spatial);
  check(labels.kernel_input_feature, labels.kernel_output_feature, labels.kernel_spatial);
  check(labels.output_batch, labels.output_feature, labels.output_spatial);
}

void EncodeValue(Encoder& out, const Field& field, const Convolution& labels) {
  EncodeItem(out, field, labels);
}

void DecodeValue(Message& parent, const Field& field, Padding& padding) {
  Message in(parent, field);
  DecodeList(in, pb::PaddingConfig::dimensions, kMaxRank, padding);
}

void EncodeValue(Encoder& out, const Field& field, const Padding& padding) {
  out.Nested(field, [&] { EncodeList(out, pb::PaddingConfig::dimensions, padding); });
}

void DecodeValue(Message& parent, const Field& field, SliceBounds& slice) {
  std::vector<SliceDimension> dims;
  DecodeList(parent, field, kMaxRank, dims);
  for (const auto& [start, limit, stride] : dims) {
    slice.starts.push_back(start);
    slice.limits.push_back(limit);
    slice.strides.push_back(stride);
  }
}

void EncodeValue(Encoder& out, const Field& field, const SliceBounds& slice) {
  for (size_t i = 0; i < slice.starts.size(); ++i) {
    EncodeItem(out, field, SliceDimension{slice.starts[i], slice.limits[i], slice.strides[i]});
  }
}

void DecodeValue(Message& parent, const Field& field, IdPairs& pairs) {
  DecodeList(parent, field, kMaxDevices, pairs);
}

void EncodeValue(Encoder& out, const Field& field, const IdPairs& pairs) {
  EncodeList(out, field, pairs);
}

}  // namespace xla_like::hlo_proto
