// What makes a machine valid, beyond its syntax.

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "xla_like/core/element_type.h"
#include "xla_like/core/operation.h"
#include "xla_like/core/status.h"
#include "xla_like/simulator/machine/machine.h"

namespace xla_like::simulator {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

// These keep every product and quotient of the model finite.
constexpr double kLargest = 1e30;
constexpr double kSmallestPositive = 1e-9;
constexpr int kMaxNetworks = 32;
constexpr int kMaxMeshAxes = 8;

template <typename... Parts>
absl::Status Require(bool holds, absl::string_view field, const Parts&... expected) {
  return holds ? absl::OkStatus() : InvalidArgument(field, ": expected ", expected...);
}

std::string Indexed(absl::string_view field, int index) {
  return absl::StrCat(field, "[", index, "]");
}

absl::Status CheckNumber(const std::string& name, const std::string& path, double value) {
  const bool positive = absl::EndsWith(name, "_per_second") || absl::StartsWith(name, "tile_") ||
                        name == "bytes" || name == "size" || name == "speed" || name == "slowdown";
  const double least = positive ? kSmallestPositive : 0;
  const double most = name == "probability" ? 1 : kLargest;
  return Require(value >= least && value <= most, path, "a number ",
                 positive ? "above 0, and up to " : "from 0 to ", most, ", found ", value);
}

// Of every field that is set, at any depth.
absl::Status CheckNumbers(const Message& message, const std::string& prefix) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    const std::string path = prefix + field->name();
    if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE && field->is_repeated()) {
      for (int i = 0; i < reflection.FieldSize(message, field); ++i) {
        XL_RETURN_IF_ERROR(
            CheckNumbers(reflection.GetRepeatedMessage(message, field, i), Indexed(path, i) + "."));
      }
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
      XL_RETURN_IF_ERROR(CheckNumbers(reflection.GetMessage(message, field), path + "."));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE) {
      XL_RETURN_IF_ERROR(CheckNumber(field->name(), path, reflection.GetDouble(message, field)));
    } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64 && !field->is_repeated()) {
      XL_RETURN_IF_ERROR(CheckNumber(field->name(), path, reflection.GetInt64(message, field)));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckMatrixUnit(const MatrixUnit& unit) {
  XL_RETURN_IF_ERROR(Require(!unit.rates().empty(), "matrix_unit.rates", "at least one"));
  std::set<std::string> seen;
  for (int i = 0; i < unit.rates_size(); ++i) {
    const std::string& type = unit.rates(i).type();
    const std::string field = Indexed("matrix_unit.rates", i) + ".type";
    XL_RETURN_IF_ERROR(Require(ElementTypeFromName(type).has_value(), field,
                               "an element type such as bf16, f32 or s8, found \"", type, "\""));
    XL_RETURN_IF_ERROR(
        Require(seen.insert(type).second, field, "each type once, found ", type, " twice"));
  }
  return absl::OkStatus();
}

absl::Status CheckMemories(const Machine& machine) {
  for (int i = 0; i < machine.memories_size(); ++i) {
    const Memory& memory = machine.memories(i);
    const std::string path = Indexed("memories", i);
    const bool on_chip = memory.kind() == Memory::SCRATCHPAD || memory.kind() == Memory::CACHE;
    XL_RETURN_IF_ERROR(Require(memory.has_bytes() || !on_chip, path + ".bytes", "the size of a ",
                               Memory::Kind_Name(memory.kind())));
    XL_RETURN_IF_ERROR(
        Require(memory.kind() == Memory::CACHE || FindMemory(machine, memory.kind()) == i,
                path + ".kind", "only one ", Memory::Kind_Name(memory.kind())));
  }
  return Require(FindMemory(machine, Memory::MAIN).has_value(), "memories", "one of kind MAIN");
}

absl::Status CheckMeasuredRates(const Network& network, const std::string& path) {
  std::vector<absl::string_view> kinds;
  for (int kind = 0; kind <= static_cast<int>(OperationKind::kSend); ++kind) {
    kinds.push_back(OperationKindName(static_cast<OperationKind>(kind)));
  }
  for (int i = 0; i < network.measured_rates_size(); ++i) {
    const std::string& name = network.measured_rates(i).collective();
    XL_RETURN_IF_ERROR(Require(std::ranges::count(kinds, name) > 0,
                               Indexed(path + ".measured_rates", i) + ".collective", "one of ",
                               absl::StrJoin(kinds, ", "), ", found \"", name, "\""));
  }
  return absl::OkStatus();
}

absl::Status CheckNetwork(const Network& network, const std::string& path) {
  if (network.kind() == Network::MESH) {
    XL_RETURN_IF_ERROR(Require(!network.axes().empty() && network.axes_size() <= kMaxMeshAxes,
                               path + ".axes", "1 to ", kMaxMeshAxes, " in a MESH"));
    XL_RETURN_IF_ERROR(Require(!network.has_size(), path + ".size", "none in a MESH"));
    XL_RETURN_IF_ERROR(Require(!network.reduces(), path + ".reduces", "false in a MESH"));
  } else {
    XL_RETURN_IF_ERROR(Require(network.axes().empty(), path + ".axes",
                               "none in a SWITCH; a mesh or torus has `kind: MESH`"));
  }
  return CheckMeasuredRates(network, path);
}

}  // namespace

absl::Status CheckMachine(const Machine& machine) {
  XL_RETURN_IF_ERROR(CheckNumbers(machine, ""));
  if (machine.has_matrix_unit()) XL_RETURN_IF_ERROR(CheckMatrixUnit(machine.matrix_unit()));
  XL_RETURN_IF_ERROR(CheckMemories(machine));
  XL_RETURN_IF_ERROR(
      Require(machine.networks_size() <= kMaxNetworks, "networks", "at most ", kMaxNetworks));
  for (int i = 0; i < machine.networks_size(); ++i) {
    XL_RETURN_IF_ERROR(CheckNetwork(machine.networks(i), Indexed("networks", i)));
  }
  for (int i = 0; i < machine.rank_speeds_size(); ++i) {
    const auto& ranks = machine.rank_speeds(i).ranks();
    XL_RETURN_IF_ERROR(Require(!ranks.empty() && std::ranges::min(ranks) >= 0,
                               Indexed("rank_speeds", i) + ".ranks", "ranks from 0 up"));
  }
  return absl::OkStatus();
}

}  // namespace xla_like::simulator
