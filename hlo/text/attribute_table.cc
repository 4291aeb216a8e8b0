#include "xla_like/hlo/text/attribute_table.h"

#include <algorithm>

namespace xla_like {
namespace {

using enum HloOpcode;
using enum AttributeField::Presence;

constexpr absl::string_view kDirections[] = {"EQ", "NE", "GE", "GT", "LE", "LT"};
constexpr absl::string_view kComparisonTypes[] = {"FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"};
constexpr absl::string_view kComparisonOrders[] = {"PARTIAL", "TOTAL"};
constexpr uint8_t kTotalOrder = 1;
constexpr absl::string_view kFftTypes[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
constexpr absl::string_view kRngAlgorithms[] = {"rng_default", "rng_three_fry", "rng_philox"};
constexpr absl::string_view kTransposeKinds[] = {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"};
constexpr absl::string_view kAssociativities[] = {"unspecified", "true", "false"};
constexpr absl::string_view kFusionKinds[] = {"kLoop", "kInput", "kOutput", "kCustom"};

template <typename Enum>
Choice ChoiceOf(Enum& value, absl::Span<const absl::string_view> names) {
  static_assert(sizeof(Enum) == 1);
  return {reinterpret_cast<uint8_t*>(&value), names};
}

class FieldList {
 public:
  FieldList(AttributeFields& fields, AttributeValues& values) : fields_(fields), v_(values) {}

  void AddFor(HloOpcode opcode) {
    AddCommunication(opcode);
    AddCalls(opcode);
    AddDataMovement(opcode);
    AddArithmetic(opcode);
    Hints({"statistics", "origin", "parameter_replication"});
  }

 private:
  [[gnu::noinline]] void Add(std::initializer_list<AttributeField> fields) {
    fields_.insert(fields_.end(), fields);
  }
  [[gnu::noinline]] void Hints(std::initializer_list<absl::string_view> names) {
    for (absl::string_view name : names) fields_.push_back({name});
  }
  void AddDimensions() { Add({{"dimensions", &v_.dimensions, kRequired}}); }
  void AddToApply() { Add({{"to_apply", &v_.called[0], kRequired}}); }
  void AddChannel() { Add({{"channel_id", &v_.collective.channel_id}}); }
  void AddWindow() { Add({{"window", &v_.convolution.window}}); }

  void AddGroups(bool may_be_global) {
    AddChannel();
    Add({{"replica_groups", &v_.collective.replica_groups, kAlwaysPrinted}});
    if (may_be_global) Add({{"use_global_device_ids", &v_.collective.use_global_device_ids}});
    Hints({"constrain_layout"});
  }

  void AddCommunication(HloOpcode opcode) {
    switch (opcode) {
      case kAllGather:
      case kAllGatherStart:
        AddGroups(true);
        return AddDimensions();
      case kReduceScatter:
        AddDimensions();
        [[fallthrough]];
      case kAllReduce:
      case kAllReduceStart:
        AddGroups(true);
        return AddToApply();
      case kAllToAll:
        AddGroups(false);
        return Add({{"dimensions", &v_.dimensions}});
      case kRaggedAllToAll:
        Hints({"dimensions"});
        [[fallthrough]];
      case kCollectiveBroadcast:
        return AddGroups(false);
      case kCollectivePermute:
      case kCollectivePermuteStart:
        AddChannel();
        return Add({{"source_target_pairs", &v_.collective.source_target_pairs, kRequired},
                    {"slice_sizes", &v_.permuted_slice_sizes}});
      case kSend:
      case kSendDone:
      case kRecv:
      case kRecvDone:
        AddChannel();
        return Add({{"is_host_transfer", &v_.is_host_transfer}});
      default:
        return;
    }
  }

  void AddCalls(HloOpcode opcode) {
    switch (opcode) {
      case kCall:
        AddToApply();
        return Hints({"is_composite", "output_to_operand_aliasing"});
      case kFusion:
        Add({{"kind", ChoiceOf(v_.fusion_kind, kFusionKinds), kRequired},
             {"calls", &v_.called[0], kRequired}});
        return Hints({"output_to_operand_aliasing"});
      case kAsyncStart:
        Add({{"calls", &v_.called[0], kRequired}});
        return Hints({"async_execution_thread", "output_to_operand_aliasing"});
      case kAsyncUpdate:
      case kAsyncDone:
        return Hints({"async_execution_thread", "calls", "output_to_operand_aliasing"});
      case kWhile:
        return Add({{"condition", &v_.called[0], kRequired}, {"body", &v_.called[1], kRequired}});
      case kConditional:
        return Add({{"true_computation", &v_.called[0]},
                    {"false_computation", &v_.called[1]},
                    {"branch_computations", &v_.called_list}});
      case kCustomCall:
        Add({{"custom_call_target", &v_.custom_call.target, kRequired},
             {"custom_call_has_side_effect", &v_.custom_call.has_side_effect},
             {"to_apply", &v_.called[0]},
             {"called_computations", &v_.called_list}});
        return Hints({"api_version", "operand_layout_constraints", "output_to_operand_aliasing",
                      "schedule", "literal", "window", "dim_labels", "feature_group_count",
                      "batch_group_count", "padding_type", "operand_precision"});
      case kMap:
        Add({{"dimensions", &v_.dimensions, kAlwaysPrinted}});
        return AddToApply();
      case kSort:
        Add({{"is_stable", &v_.sort.is_stable}});
        [[fallthrough]];
      case kReduce:
        AddDimensions();
        return AddToApply();
      case kScan:
        AddDimensions();
        Add({{"num_carries", &v_.scan.num_carries, kRequired},
             {"is_reverse", &v_.scan.is_reverse},
             {"is_associative", ChoiceOf(v_.scan.associativity, kAssociativities)}});
        return AddToApply();
      case kReduceWindow:
        AddWindow();
        return AddToApply();
      case kSelectAndScatter:
        AddWindow();
        return Add({{"select", &v_.called[0], kRequired}, {"scatter", &v_.called[1], kRequired}});
      default:
        return;
    }
  }

  void AddDataMovement(HloOpcode opcode) {
    IndexingDimensions& indexing = v_.indexing;
    switch (opcode) {
      case kBroadcast:
        return Add({{"dimensions", &v_.dimensions, kAlwaysPrinted}});
      case kConcatenate:
      case kReverse:
      case kTranspose:
        return AddDimensions();
      case kIota:
        return Add({{"iota_dimension", &v_.index, kRequired}});
      case kGetTupleElement:
        return Add({{"index", &v_.index, kRequired}});
      case kSlice:
        return Add({{"slice", &v_.slice, kRequired}});
      case kDynamicSlice:
        return Add({{"dynamic_slice_sizes", &v_.dynamic_slice_sizes, kRequired}});
      case kPad:
        return Add({{"padding", &v_.padding, kRequired}});
      case kGather:
        return Add({{"offset_dims", &indexing.window_dims, kRequired},
                    {"collapsed_slice_dims", &indexing.collapsed_dims, kRequired},
                    {"start_index_map", &indexing.index_map, kRequired},
                    {"operand_batching_dims", &indexing.operand_batching_dims},
                    {"start_indices_batching_dims", &indexing.indices_batching_dims},
                    {"index_vector_dim", &indexing.index_vector_dim, kRequired},
                    {"slice_sizes", &indexing.slice_sizes, kRequired},
                    {"indices_are_sorted", &indexing.indices_are_sorted}});
      case kScatter:
        Add({{"update_window_dims", &indexing.window_dims, kRequired},
             {"inserted_window_dims", &indexing.collapsed_dims, kRequired},
             {"scatter_dims_to_operand_dims", &indexing.index_map, kRequired},
             {"input_batching_dims", &indexing.operand_batching_dims},
             {"scatter_indices_batching_dims", &indexing.indices_batching_dims},
             {"index_vector_dim", &indexing.index_vector_dim, kRequired},
             {"indices_are_sorted", &indexing.indices_are_sorted},
             {"unique_indices", &indexing.unique_indices}});
        return AddToApply();
      case kReshape:
        return Hints({"inferred_dimension"});
      case kCopyStart:
        return Hints({"cross_program_prefetch_index"});
      case kDomain:
        return Hints({"domain"});
      default:
        return;
    }
  }

  void AddArithmetic(HloOpcode opcode) {
    switch (opcode) {
      case kCompare:
        return Add({{"direction", ChoiceOf(v_.comparison.direction, kDirections), kRequired},
                    {"type", ChoiceOf(v_.comparison_type, kComparisonTypes)},
                    {"order", ChoiceOf(v_.comparison_order, kComparisonOrders)}});
      case kReducePrecision:
        return Add({{"exponent_bits", &v_.reduce_precision.exponent_bits, kRequired},
                    {"mantissa_bits", &v_.reduce_precision.mantissa_bits, kRequired}});
      case kDot:
        Add({{"lhs_batch_dims", &v_.dot.lhs_batch},
             {"lhs_contracting_dims", &v_.dot.lhs_contracting},
             {"rhs_batch_dims", &v_.dot.rhs_batch},
             {"rhs_contracting_dims", &v_.dot.rhs_contracting}});
        return Hints({"operand_precision", "algorithm"});
      case kConvolution:
        AddWindow();
        Add({{"dim_labels", &v_.convolution, kRequired},
             {"feature_group_count", &v_.convolution.feature_group_count},
             {"batch_group_count", &v_.convolution.batch_group_count}});
        return Hints({"operand_precision", "algorithm"});
      case kFft:
        return Add({{"fft_type", ChoiceOf(v_.fft.type, kFftTypes), kRequired},
                    {"fft_length", &v_.fft.length, kRequired}});
      case kTopK:
        Add({{"k", &v_.topk.k, kRequired}, {"largest", &v_.topk.largest, kAlwaysPrinted}});
        return Hints({"is_stable"});
      case kRngBitGenerator:
        return Add({{"algorithm", ChoiceOf(v_.rng_algorithm, kRngAlgorithms), kRequired}});
      case kTriangularSolve:
        Add({{"left_side", &v_.triangular.left_side},
             {"unit_diagonal", &v_.triangular.unit_diagonal},
             {"transpose_a", ChoiceOf(v_.triangular.transpose_a, kTransposeKinds),
              kAlwaysPrinted}});
        [[fallthrough]];
      case kCholesky:
        return Add({{"lower", &v_.triangular.lower}});
      default:
        if (IsElementwise(opcode) && InfoOf(opcode).arity == 1) Hints({"result_accuracy"});
    }
  }

  AttributeFields& fields_;
  AttributeValues& v_;
};

std::shared_ptr<const IdLists> SplitSizes(DimSpan sizes, size_t rank) {
  IdLists slices;
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (i % std::max<size_t>(rank, 1) == 0) slices.emplace_back();
    slices.back().push_back(sizes[i]);
  }
  return std::make_shared<const IdLists>(std::move(slices));
}

// Calls `visit` with the member of `values` that an instruction holds as its HloAttributes, if any.
template <typename Visit>
void VisitHeld(HloOpcode opcode, AttributeValues& values, const Visit& visit) {
  switch (opcode) {
    // clang-format off
    case kCompare: return visit(values.comparison);
    case kDot: return visit(values.dot);
    case kConvolution: return visit(values.convolution);
    case kReduceWindow: case kSelectAndScatter: return visit(values.convolution.window);
    case kGather: case kScatter: return visit(values.indexing);
    case kPad: return visit(values.padding);
    case kSlice: return visit(values.slice);
    case kFft: return visit(values.fft);
    case kSort: return visit(values.sort);
    case kScan: return visit(values.scan);
    case kTopK: return visit(values.topk);
    case kRngBitGenerator: return visit(values.rng_algorithm);
    case kReducePrecision: return visit(values.reduce_precision);
    case kCholesky: case kTriangularSolve: return visit(values.triangular);
    case kCustomCall: return visit(values.custom_call);
    case kFusion: return visit(values.fusion_kind);
    // clang-format on
    default:
      if (IsCollective(SynchronousOpcode(opcode)) || IsPointToPoint(opcode)) {
        visit(values.collective);
      }
  }
}

}  // namespace

AttributeValues AttributeValues::From(const HloOp& op) {
  AttributeValues values;
  values.dimensions = op.dimensions;
  values.index = op.opcode == kIota && !op.dimensions.empty() ? op.dimensions[0] : op.index;
  values.dynamic_slice_sizes = op.shape.dims();
  if (IsInPlacePermute(op) && !op.operands.empty()) {
    values.permuted_slice_sizes = SplitSizes(op.dimensions, op.operands[0]->shape().rank());
  }
  const bool by_index = op.opcode == kConditional && !op.operands.empty() &&
                        op.operands[0]->shape().type() != ElementType::kPred;
  if (by_index || op.opcode == kCustomCall || op.called.size() > 2) {
    values.called_list.assign(op.called.begin(), op.called.end());
  } else {
    std::copy(op.called.begin(), op.called.end(), values.called);
  }
  VisitHeld(op.opcode, values, [&]<typename T>(T& held) { held = op.attributes.As<T>(); });
  if (values.comparison.total_order) values.comparison_type = kTotalOrder;
  return values;
}

void AttributeValues::MoveInto(HloOp& op) && {
  if (op.opcode == kIota) op.dimensions = {index};
  if (op.opcode == kGetTupleElement) op.index = index;
  if (!dimensions.empty()) op.dimensions = std::move(dimensions);
  for (size_t i = 0; permuted_slice_sizes && i < permuted_slice_sizes->size(); ++i) {
    std::ranges::copy((*permuted_slice_sizes)[i], std::back_inserter(op.dimensions));
  }
  for (HloComputation* computation : called) {
    if (computation != nullptr) op.called.push_back(computation);
  }
  op.called.insert(op.called.end(), called_list.begin(), called_list.end());
  comparison.total_order = comparison_type == kTotalOrder || comparison_order == kTotalOrder;
  VisitHeld(op.opcode, *this, [&](auto& held) { op.attributes = std::move(held); });
}

AttributeFields FieldsOf(HloOpcode opcode, AttributeValues& values) {
  AttributeFields fields;
  FieldList(fields, values).AddFor(opcode);
  return fields;
}

}  // namespace xla_like
