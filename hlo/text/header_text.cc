#include "xla_like/hlo/text/header_text.h"

#include "absl/strings/ascii.h"
#include "xla_like/core/status.h"
#include "xla_like/hlo/size_limits.h"

namespace xla_like {
namespace {

bool AtMlir(Scanner in) {
  for (const absl::string_view start : {"#", "\"builtin.module\"", "func.func "}) {
    if (in.Consume(start)) return start != "#" || (!in.TryName().empty() && in.Peek() == '=');
  }
  return in.ConsumeWord("module") &&
         (in.Peek() == '@' || in.ConsumeWord("attributes") ||
          (in.Consume('{') && (in.ConsumeWord("func.func") || in.ConsumeWord("sdy.mesh"))));
}

// "{ lambda ...", or "let name = { lambda ..." for what it calls twice.
bool AtJaxpr(Scanner in) {
  if (in.ConsumeWord("let") && (in.TryName().empty() || !in.Consume('='))) return false;
  return in.Consume('{') && in.ConsumeWord("lambda");
}

void RefuseOtherLanguages(Scanner& in) {
  if (AtMlir(in)) {
    in.Fail(in.Mark(),
            InvalidArgument("expected HLO, found StableHLO (MLIR). In JAX, save "
                            "lowered.compile().as_text(), or lowered.as_text(\"hlo\") for a "
                            "shard_map or pmap"));
  } else if (AtJaxpr(in)) {
    in.Fail(in.Mark(), InvalidArgument("expected HLO, found a jaxpr. In JAX, save "
                                       "jax.jit(f).lower(*arguments).compile().as_text()"));
  }
}

int64_t ReadCount(Scanner& in) {
  const size_t begin = in.Mark();
  const int64_t count = in.Integer();
  if (count < 1 || count > kMaxDevices) {
    in.Fail(begin, InvalidArgument("expected a count from 1 to ", kMaxDevices, ", found ", count));
  }
  return count;
}

void ReadHeaderAttribute(Scanner& in, ModuleHeader& header) {
  const absl::string_view name = in.Name("an attribute of the module");
  in.Expect('=');
  if (name == "replica_count") {
    header.replica_count = ReadCount(in);
  } else if (name == "num_partitions") {
    header.num_partitions = ReadCount(in);
  } else if (name == "is_scheduled") {
    header.is_scheduled = in.Boolean();
  } else if (name == "input_output_alias") {
    in.List('{', '}', [&] { header.aliases.push_back(ReadAlias(in)); });
  } else {
    header.others.emplace_back(name, in.RawValue());
  }
}

// A title, then rows of a number and a value.
void SkipTable(Scanner& in, absl::string_view title) {
  const size_t begin = in.offset();
  if (!in.ConsumeWord(title) || in.Peek() == '{' || in.Peek() == '(') return in.Rewind(begin);
  while (absl::ascii_isdigit(in.Peek())) {
    in.Integer();
    in.RawValue();
  }
}

}  // namespace

InputOutputAlias ReadAlias(Scanner& in) {
  InputOutputAlias alias;
  alias.output_index = in.Integers();
  in.Expect(':');
  in.Expect('(');
  alias.parameter_number = in.Integer();
  in.Expect(',');
  alias.parameter_index = in.Integers();
  if (in.Consume(',')) {
    alias.must_alias = in.ConsumeWord("must-alias");
    if (!alias.must_alias) in.Expect("may-alias");
  }
  in.Expect(')');
  return alias;
}

void ReadHeader(Scanner& in, HloModule& module) {
  RefuseOtherLanguages(in);
  if (!in.ConsumeWord("HloModule")) return;
  module.set_name(std::string(in.Name("the module's name")));
  ModuleHeader& header = module.mutable_header();
  while (in.Consume(',')) ReadHeaderAttribute(in, header);
  const size_t tables = in.Mark();
  for (absl::string_view title : {"FileNames", "FunctionNames", "FileLocations", "StackFrames"}) {
    SkipTable(in, title);
  }
  header.stack_frame_tables = std::string(absl::StripAsciiWhitespace(in.TextSince(tables)));
}

std::string HeaderText(const HloModule& module) {
  const ModuleHeader& header = module.header();
  std::string text = header.is_scheduled ? ", is_scheduled=true" : "";
  for (const InputOutputAlias& alias : header.aliases) {
    absl::StrAppend(&text, &alias == &header.aliases.front() ? ", input_output_alias={ " : ", ",
                    DimsToString(alias.output_index), ": (", alias.parameter_number, ", ",
                    DimsToString(alias.parameter_index), alias.must_alias ? ", must" : ", may",
                    "-alias)", &alias == &header.aliases.back() ? " }" : "");
  }
  for (const auto& [name, value] : header.others) absl::StrAppend(&text, ", ", name, "=", value);
  if (header.replica_count) absl::StrAppend(&text, ", replica_count=", *header.replica_count);
  if (header.num_partitions) absl::StrAppend(&text, ", num_partitions=", *header.num_partitions);
  if (!header.stack_frame_tables.empty()) absl::StrAppend(&text, "\n\n", header.stack_frame_tables);
  return text;
}

}  // namespace xla_like
