#include "xla_like/runtime/entry_signature.h"

#include <optional>

#include "xla_like/core/status.h"

namespace xla_like::runtime {
namespace {

struct Subshape {
  const Shape* shape;
  int64_t first_leaf = 0;
};

std::optional<Subshape> Find(const Shape& shape, DimSpan path) {
  Subshape found{&shape};
  for (int64_t index : path) {
    if (!found.shape->is_tuple() || index < 0 || index >= std::ssize(found.shape->elements())) {
      return std::nullopt;
    }
    found = {&found.shape->element(index), found.first_leaf + found.shape->leaf_offset(index)};
  }
  return found;
}

// Returns each leaf's position among the arrays.
std::vector<int32_t> ListArrays(const Shape& shape, std::vector<Plan::Array>& arrays,
                                std::vector<Shape>& shapes) {
  std::vector<int32_t> positions;
  for (const Shape& leaf : shape.Leaves()) {
    positions.push_back(leaf.is_array() ? static_cast<int32_t>(arrays.size()) : kNone);
    if (!leaf.is_array()) continue;
    arrays.push_back({static_cast<int32_t>(positions.size() - 1)});
    shapes.push_back(leaf);
  }
  return positions;
}

}  // namespace

Shape TupleOfShapes(InstructionSpan instructions) {
  std::vector<Shape> shapes;
  for (const HloInstruction* instruction : instructions) shapes.push_back(instruction->shape());
  return Shape::Tuple(std::move(shapes));
}

absl::StatusOr<std::vector<int32_t>> AliasedLeaves(absl::string_view attribute,
                                                   const std::vector<InputOutputAlias>& aliases,
                                                   const Shape& parameters, const Shape& result) {
  std::vector<int32_t> donated(result.leaf_count(), kNone);
  std::vector<bool> taken(parameters.leaf_count());
  for (const InputOutputAlias& alias : aliases) {
    Dims path = alias.parameter_index;
    path.insert(path.begin(), alias.parameter_number);
    const std::optional<Subshape> from = Find(parameters, path);
    const std::optional<Subshape> to = Find(result, alias.output_index);
    if (!from || !to || from->shape->is_tuple() || to->shape->is_tuple() ||
        from->shape->byte_size() != to->shape->byte_size() || taken[from->first_leaf] ||
        donated[to->first_leaf] != kNone) {
      return InvalidArgument(attribute, ": expected output ", DimsToString(alias.output_index),
                             " and parameter ", alias.parameter_number, " ",
                             DimsToString(alias.parameter_index),
                             " to be arrays of one size, each aliased once");
    }
    taken[from->first_leaf] = true;
    donated[to->first_leaf] = static_cast<int32_t>(from->first_leaf);
  }
  return donated;
}

absl::StatusOr<std::vector<int32_t>> DonatedLeaves(const HloModule& module) {
  const HloComputation& entry = *module.entry();
  return AliasedLeaves("input_output_alias", module.header().aliases,
                       TupleOfShapes(entry.parameters()), entry.root()->shape());
}

void DescribeEntry(const std::vector<int32_t>& donated_leaves, Plan& plan) {
  const HloComputation& entry = *plan.module->entry();
  const std::vector<int32_t> argument_of_leaf =
      ListArrays(TupleOfShapes(entry.parameters()), plan.arguments, plan.argument_shapes);
  ListArrays(entry.root()->shape(), plan.results, plan.result_shapes);
  for (const Shape& shape : plan.argument_shapes) plan.memory.arguments += shape.byte_size();
  for (size_t i = 0; i < plan.results.size(); ++i) {
    plan.memory.results += plan.result_shapes[i].byte_size();
    if (const int32_t leaf = donated_leaves[plan.results[i].leaf]; leaf != kNone) {
      plan.results[i].donatable = argument_of_leaf[leaf];
      plan.memory.donatable += plan.result_shapes[i].byte_size();
    }
  }
  plan.memory.temporaries = plan.entry().temporary_bytes;
}

}  // namespace xla_like::runtime
