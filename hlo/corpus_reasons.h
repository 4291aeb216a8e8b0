// What the refusal of each invalid case of the conformance corpus must say.

#ifndef XLA_LIKE_HLO_CORPUS_REASONS_H_
#define XLA_LIKE_HLO_CORPUS_REASONS_H_

#include <map>
#include <string>

#include "absl/strings/string_view.h"

namespace xla_like {

// A part of the message, for the reason in the case's `about`.
inline absl::string_view RefusalReason(const std::string& case_name) {
  const std::map<std::string, absl::string_view> reasons = {
      {"add_shape_mismatch", "found f32[4] and f32[16]"},
      {"all_gather_dimension_out_of_range", "range of a rank-1 array, found {1}"},
      {"all_gather_wrong_shape", "f32[16] for groups of 4 ranks, found f32[8]"},
      {"all_reduce_wrong_shape", "f32[4], found f32[5]"},
      {"all_to_all_global_ids", "found use_global_device_ids"},
      {"all_to_all_operand_count", "4 ranks of a group, found 2 operands"},
      {"complex_maximum", "(not complex) operands, found c64[]"},
      {"done_without_start", "all-reduce-start, found parameter"},
      {"duplicate_name", "\"y\", which is already defined"},
      {"float_xor", "pred or integer operands, found f32[]"},
      {"global_ids_with_empty_groups", "use_global_device_ids=true, found {}"},
      {"global_ids_without_channel", "a channel_id with use_global_device_ids"},
      {"groups_duplicate_id", "replica 1 twice"},
      {"groups_empty_member", "an empty group"},
      {"groups_global_ids_without_flag", "out of range for 2 replicas"},
      {"groups_missing_id", "replica 2 in no group"},
      {"groups_too_few_ids", "name all 4 replicas"},
      {"groups_uneven_all_gather", "sizes 3 and 1"},
      {"missing_reducer", "the attribute to_apply"},
      {"permute_duplicate_source", "source 0 twice"},
      {"permute_duplicate_target", "target 2 twice"},
      {"permute_out_of_range", "found 4, which is out of range"},
      {"ragged_table_lengths", "s32[4] and s32[3]"},
      {"reduce_scatter_indivisible", "divisible by the 4 ranks"},
      {"start_with_two_dones", "all-gather-done, found 2 users"},
      {"start_without_done", "all-reduce-done, found 0 users"},
      {"truncated_text", "the end of the text"},
      {"undefined_computation", "undefined \"sum\""},
      {"undefined_operand", "undefined \"z\""},
      {"unknown_opcode", "unknown 'all-scatter'"},
  };
  const auto reason = reasons.find(case_name);
  return reason != reasons.end() ? reason->second : "expected";
}

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_CORPUS_REASONS_H_
