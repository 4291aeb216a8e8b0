#include "xla_like/hlo/proto/header.h"

#include "xla_like/core/status.h"
#include "xla_like/hlo/collective_groups.h"
#include "xla_like/hlo/proto/annotations.h"

namespace xla_like::hlo_proto {
namespace {

namespace module_proto = pb::HloModuleProto;
namespace alias_proto = pb::AliasEntryProto;
namespace donor_proto = pb::BufferDonorEntryProto;
namespace assignment_proto = pb::DeviceAssignmentProto;

void DecodeAliases(Message& module, ModuleHeader& header) {
  Message in(module, module_proto::input_output_alias);
  in.Each(pb::HloInputOutputAliasProto::entries, kMaxTupleElements, [&](Message& entry) {
    header.aliases.push_back({entry.Ints(alias_proto::output_shape_index),
                              entry.Int(alias_proto::parameter_number),
                              entry.Ints(alias_proto::parameter_shape_index),
                              entry.Enum(alias_proto::kind) == "must_alias"});
  });
}

void EncodeAliases(Encoder& out, const ModuleHeader& header) {
  for (const InputOutputAlias& alias : header.aliases) {
    out.Nested(pb::HloInputOutputAliasProto::entries, [&] {
      out.Ints(alias_proto::output_shape_index, alias.output_index);
      out.Int(alias_proto::parameter_number, alias.parameter_number);
      out.Ints(alias_proto::parameter_shape_index, alias.parameter_index);
      out.Enum(alias_proto::kind, alias.must_alias ? "must_alias" : "may_alias");
    });
  }
}

// "{ (0, {}), (1, {2}) }".
void DecodeDonors(Message& module, ModuleHeader& header) {
  Message in(module, module_proto::buffer_donor);
  std::string text;
  in.Each(pb::HloBufferDonorProto::entries, kMaxTupleElements, [&](Message& entry) {
    absl::StrAppend(&text, text.empty() ? "{ (" : ", (", entry.Int(donor_proto::parameter_number),
                    ", ", DimsToString(entry.Ints(donor_proto::parameter_shape_index)), ")");
  });
  if (!text.empty()) header.others.emplace_back("buffer_donor", text + " }");
}

void EncodeDonors(Scanner& in, Encoder& out) {
  in.List('{', '}', [&] {
    out.Nested(pb::HloBufferDonorProto::entries, [&] {
      in.Expect('(');
      out.Int(donor_proto::parameter_number, in.Integer());
      in.Expect(',');
      out.Ints(donor_proto::parameter_shape_index, in.Integers());
      in.Expect(')');
    });
  });
}

void DecodeModuleAttributes(Message& module, ModuleHeader& header) {
  std::string text;
  for (const auto& [name, value] :
       DecodeFrontendAttributes(module, module_proto::frontend_attributes)) {
    absl::StrAppend(&text, text.empty() ? "{" : ",", name, "=", RawOrQuoted(value));
  }
  if (!text.empty()) header.others.emplace_back("frontend_attributes", text + "}");
}

void EncodeModuleAttributes(Scanner& in, Encoder& out) {
  NamedValues attributes;
  in.List('{', '}', [&] {
    const absl::string_view name = in.Name("the name of a frontend attribute");
    in.Expect('=');
    attributes.emplace_back(name, in.StringOrRawValue());
  });
  EncodeFrontendAttributes(out, module_proto::frontend_attributes, attributes);
}

// Only the device assignment says how many replicas and partitions there are.
void DecodeCounts(Message& module, ModuleHeader& header) {
  Message in(module, module_proto::device_assignment);
  in.IgnoreRest();
  const auto count = [&](const Field& field) -> std::optional<int64_t> {
    const int64_t value = in.Int(field);
    if (value < 0 || value > kMaxDevices) {
      in.Fail(InvalidArgument("expected a ", field.name, " from 1 to ", kMaxDevices, ", found ",
                              value));
    }
    return value == 0 ? std::nullopt : std::optional(value);
  };
  header.replica_count = count(assignment_proto::replica_count);
  header.num_partitions = count(assignment_proto::computation_count);
}

void EncodeCounts(Encoder& out, const HloModule& module) {
  const absl::StatusOr<DeviceGrid> grid = InferDeviceGrid(module);
  if (!grid.ok()) return out.Fail(grid.status());
  out.Int(assignment_proto::replica_count, grid->replicas);
  out.Int(assignment_proto::computation_count, grid->partitions);
  Dims devices(grid->replicas);
  for (int partition = 0; partition < grid->partitions; ++partition) {
    for (int i = 0; i < grid->replicas; ++i) devices[i] = i * grid->partitions + partition;
    out.Nested(assignment_proto::computation_devices,
               [&] { out.Ints(pb::ComputationDevice::replica_device_ids, devices); });
  }
}

}  // namespace

ModuleHeader DecodeHeader(Message& in) {
  ModuleHeader header = {.is_scheduled = in.Has(module_proto::schedule)};
  DecodeCounts(in, header);
  DecodeAliases(in, header);
  DecodeDonors(in, header);
  DecodeModuleAttributes(in, header);
  Message frames(in, module_proto::stack_frame_index);
  header.stack_frame_tables = StackFramesText(frames);
  return header;
}

void EncodeHeader(Encoder& out, const HloModule& module) {
  const ModuleHeader& header = module.header();
  out.Nested(module_proto::input_output_alias, [&] { EncodeAliases(out, header); });
  if (header.replica_count || header.num_partitions) {
    out.Nested(module_proto::device_assignment, [&] { EncodeCounts(out, module); });
  }
  if (!header.stack_frame_tables.empty()) {
    ScanText("the stack frames", header.stack_frame_tables, out.status(), [&](Scanner& in) {
      out.Nested(module_proto::stack_frame_index, [&] { EncodeStackFrames(in, out); });
    });
  }
  // The others are options of XLA's compiler, which a module's proto has no place for.
  for (const auto& [name, text] : header.others) {
    if (name == "buffer_donor") {
      ScanText(name, text, out.status(), [&](Scanner& in) {
        out.Nested(module_proto::buffer_donor, [&] { EncodeDonors(in, out); });
      });
    } else if (name == "frontend_attributes") {
      ScanText(name, text, out.status(), [&](Scanner& in) { EncodeModuleAttributes(in, out); });
    }
  }
}

}  // namespace xla_like::hlo_proto
