// Binary modules, through the reader and the writer, and then as in hlo_fuzzer.cc.

#include <google/protobuf/unknown_field_set.h>

#include "tests/fuzz/modules.h"
#include "tests/fuzz/mutation.h"
#include "xla_like/hlo/parser.h"
#include "xla_like/hlo/printer.h"
#include "xla_like/hlo/proto/module_proto.h"

namespace xla_like::fuzz {
namespace {

using google::protobuf::UnknownField;
using google::protobuf::UnknownFieldSet;

bool Run(absl::string_view bytes) {
  if (!TryModule([&] { return ParseModuleProto(bytes, "<proto>"); })) return false;
  const std::unique_ptr<HloModule> module = Required(ParseModuleProto(bytes, "<proto>"));
  if (const absl::StatusOr<std::string> written = SerializeModule(*module); written.ok()) {
    const std::unique_ptr<HloModule> again = Required(ParseModuleProto(*written, "<written>"));
    Require(Fingerprint(*again->entry()) == Fingerprint(*module->entry()),
            "this module does not read back as it was written:\n" + PrintModule(*module));
  }
  return true;
}

Strings Seeds() {
  Strings seeds;
  for (const std::string& text : ModuleTexts()) {
    const absl::StatusOr<std::unique_ptr<HloModule>> module = ParseModule(text);
    if (!module.ok() || !TryModule([&] { return ParseModule(text); })) continue;
    const auto kind = seeds.size() % 4 == 0 ? ProtoKind::kHloProto : ProtoKind::kHloModuleProto;
    seeds.push_back(Required(SerializeModule(**module, kind)));
  }
  return seeds;
}

Strings Words() {
  Strings words;
  for (const OpcodeInfo& info : kOpcodes) words.emplace_back(info.name);
  return words;
}

// The longer a field is, the likelier.
int AnyField(const UnknownFieldSet& message, Random& random) {
  int chosen = 0;
  uint64_t total = 0;
  for (int i = 0; i < message.field_count(); ++i) {
    const UnknownField& field = message.field(i);
    const bool is_long = field.type() == UnknownField::TYPE_LENGTH_DELIMITED;
    const uint64_t weight = 4 + (is_long ? field.length_delimited().size() : 0);
    total += weight;
    if (random() % total < weight) chosen = i;
  }
  return chosen;
}

// Changes one field at any depth, and keeps the lengths of the messages around it right.
void Mutate(std::string& bytes, Random& random) {
  static const Strings kOpcodeNames = Words();
  UnknownFieldSet message;
  if (HloOpcodeFromName(bytes)) {
    bytes = Any(kOpcodeNames, random);
    return;
  }
  if (!message.ParseFromString(bytes) || message.empty()) return MutateBytes(bytes, random);
  const int index = AnyField(message, random);
  UnknownField& field = *message.mutable_field(index);
  const uint64_t kind = random() % 20;
  if (kind == 0) {
    message.DeleteSubrange(index, 1);
  } else if (kind == 1) {
    message.AddField(UnknownField(field));
  } else if (kind == 2) {
    message.AddVarint(1 + random() % (random() % 2 == 0 ? 8 : 100), AnyNumber(random));
  } else if (field.type() == UnknownField::TYPE_VARINT) {
    field.set_varint(kind < 8 ? field.varint() + random() % 5 - 2 : AnyNumber(random));
  } else if (field.type() == UnknownField::TYPE_LENGTH_DELIMITED) {
    Mutate(*field.mutable_length_delimited(), random);
  }
  message.SerializeToString(&bytes);
}

}  // namespace

Target TheTarget() { return {Run, Seeds, Words, Mutate, 2000}; }

}  // namespace xla_like::fuzz
