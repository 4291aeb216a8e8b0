#include "xla_like/hlo/text/attribute_syntax.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "xla_like/core/status.h"

namespace xla_like {
namespace {

// "1_2x3_4": for each dimension, from `least` to `most` numbers.
std::vector<Dims> ReadPerDimension(Scanner& in, size_t least, size_t most) {
  std::vector<Dims> items;
  do {
    Dims& item = items.emplace_back(Dims{in.Integer()});
    while (item.size() < least || (item.size() < most && in.PeekAdjacent() == '_')) {
      in.Expect('_');
      item.push_back(in.Integer());
    }
  } while (in.PeekAdjacent() == 'x' && in.Consume('x'));
  return items;
}

struct WindowField {
  absl::string_view name;
  int64_t WindowDimension::*member;  // Null for the reversal.
};
constexpr WindowField kWindowFields[] = {
    {"size", &WindowDimension::size},
    {"stride", &WindowDimension::stride},
    {"pad", &WindowDimension::padding_low},
    {"lhs_dilate", &WindowDimension::base_dilation},
    {"rhs_dilate", &WindowDimension::window_dilation},
    {"rhs_reversal", nullptr},
};

void ReadWindowField(Scanner& in, Window& window) {
  const auto* field = std::ranges::find_if(
      kWindowFields, [&](const WindowField& known) { return in.ConsumeWord(known.name); });
  if (field == std::end(kWindowFields)) {
    return in.FailExpecting("size, stride, pad, lhs_dilate, rhs_dilate, rhs_reversal or '}'");
  }
  in.Expect('=');
  const size_t begin = in.Mark();
  const size_t numbers = field->name == "pad" ? 2 : 1;
  const std::vector<Dims> items = ReadPerDimension(in, numbers, numbers);
  if (window.empty()) window.resize(items.size());
  if (items.size() != window.size()) {
    return in.Fail(begin, InvalidArgument("expected ", field->name, " for ", window.size(),
                                          " dimensions, found ", items.size()));
  }
  for (size_t i = 0; i < items.size(); ++i) {
    if (field->member == nullptr) {
      window[i].reversal = items[i][0] != 0;
    } else {
      window[i].*field->member = items[i][0];
    }
    if (numbers == 2) window[i].padding_high = items[i][1];
  }
}

std::string WindowFieldText(const WindowField& field, const WindowDimension& dimension) {
  if (field.member == nullptr) return dimension.reversal ? "1" : "0";
  if (field.name != "pad") return absl::StrCat(dimension.*field.member);
  return absl::StrCat(dimension.padding_low, "_", dimension.padding_high);
}

// One array's labels: two letters, and a digit for each spatial dimension.
void ReadLabels(Scanner& in, absl::string_view letters, int64_t& first, int64_t& second,
                Dims& spatial) {
  const size_t begin = in.Mark();
  const absl::string_view labels = in.Run("");
  Dims places;
  for (size_t i = 0; i < std::max<size_t>(labels.size(), 2); ++i) {
    places.push_back(labels.find(i < 2 ? letters[i] : static_cast<char>('0' + i - 2)));
  }
  if (!IsPermutation(places, labels.size())) {
    in.Rewind(begin);
    return in.FailExpecting(absl::StrCat("labels with '", letters, "' and the digits from 0"));
  }
  first = places[0];
  second = places[1];
  spatial.assign(places.begin() + 2, places.end());
}

std::string LabelsText(absl::string_view letters, int64_t first, int64_t second, DimSpan spatial) {
  std::string labels(spatial.size() + 2, '?');
  const auto put = [&](size_t place, char label) {
    if (place < labels.size()) labels[place] = label;
  };
  put(first, letters[0]);
  put(second, letters[1]);
  for (size_t i = 0; i < spatial.size(); ++i) put(spatial[i], static_cast<char>('0' + i));
  return labels;
}

}  // namespace

void ReadValue(Scanner& in, Window& window) {
  in.Expect('{');
  while (in.ok() && !in.Consume('}')) ReadWindowField(in, window);
}

std::string ValueText(const Window& window) {
  std::string text;
  for (const WindowField& field : kWindowFields) {
    std::string values;
    bool needed = false;
    for (const WindowDimension& dimension : window) {
      const std::string value = WindowFieldText(field, dimension);
      needed |= field.name == "size" || value != WindowFieldText(field, {});
      absl::StrAppend(&values, values.empty() ? "" : "x", value);
    }
    if (needed) absl::StrAppend(&text, text.empty() ? "" : " ", field.name, "=", values);
  }
  return "{" + text + "}";
}

void ReadValue(Scanner& in, Convolution& labels) {
  ReadLabels(in, "bf", labels.input_batch, labels.input_feature, labels.input_spatial);
  in.Expect('_');
  ReadLabels(in, "io", labels.kernel_input_feature, labels.kernel_output_feature,
             labels.kernel_spatial);
  in.Expect("->");
  ReadLabels(in, "bf", labels.output_batch, labels.output_feature, labels.output_spatial);
}

std::string ValueText(const Convolution& labels) {
  return absl::StrCat(
      LabelsText("bf", labels.input_batch, labels.input_feature, labels.input_spatial), "_",
      LabelsText("io", labels.kernel_input_feature, labels.kernel_output_feature,
                 labels.kernel_spatial),
      "->", LabelsText("bf", labels.output_batch, labels.output_feature, labels.output_spatial));
}

void ReadValue(Scanner& in, Padding& padding) {
  if (in.Peek() != '-' && !absl::ascii_isdigit(in.Peek())) return;  // A scalar's is empty.
  for (const Dims& item : ReadPerDimension(in, 2, 3)) {
    padding.push_back({item[0], item[1], item.size() > 2 ? item[2] : 0});
  }
}

std::string ValueText(const Padding& padding) {
  std::string text;
  for (const PaddingDimension& item : padding) {
    absl::StrAppend(&text, text.empty() ? "" : "x", item.low, "_", item.high, "_", item.interior);
  }
  return text;
}

void ReadValue(Scanner& in, SliceBounds& slice) {
  in.List('{', '}', [&] {
    in.Expect('[');
    slice.starts.push_back(in.Integer());
    in.Expect(':');
    slice.limits.push_back(in.Integer());
    slice.strides.push_back(in.Consume(':') ? in.Integer() : 1);
    in.Expect(']');
  });
}

std::string ValueText(const SliceBounds& slice) {
  std::string text;
  for (size_t i = 0; i < slice.starts.size(); ++i) {
    absl::StrAppend(&text, i > 0 ? ", [" : "[", slice.starts[i], ":", slice.limits[i],
                    slice.strides[i] == 1 ? "" : absl::StrCat(":", slice.strides[i]), "]");
  }
  return "{" + text + "}";
}

void ReadValue(Scanner& in, IdPairs& pairs) {
  in.List('{', '}', [&] {
    const size_t begin = in.Mark();
    const Dims ids = in.Integers();
    if (ids.size() != 2) {
      return in.Fail(begin, InvalidArgument("expected {source,target}, found ", DimsToString(ids)));
    }
    pairs.emplace_back(ids[0], ids[1]);
  });
}

std::string ValueText(const IdPairs& pairs) {
  std::string text;
  for (const auto& [source, target] : pairs) {
    absl::StrAppend(&text, text.empty() ? "{" : ",{", source, ",", target, "}");
  }
  return "{" + text + "}";
}

}  // namespace xla_like
