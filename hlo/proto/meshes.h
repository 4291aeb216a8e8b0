// The compact spellings of devices, which replica groups and shardings share.

#ifndef XLA_LIKE_HLO_PROTO_MESHES_H_
#define XLA_LIKE_HLO_PROTO_MESHES_H_

#include <string>
#include <vector>

#include "xla_like/hlo/proto/encoder.h"
#include "xla_like/hlo/proto/message.h"
#include "xla_like/hlo/text/group_reader.h"

namespace xla_like::hlo_proto {

// "[2,4]T(1,0)".
std::string IotaText(Message& in, const Field& dims, const Field& permutation);

// Spells a mesh and parts of it as HLO text.
class MeshSpeller {
 public:
  MeshSpeller(Message& parent, const Field& field);

  // "mesh['x'=2,'y'=4]", or "single_device[device_id=3]".
  const std::string& text() const { return text_; }
  int64_t axis_count() const { return static_cast<int64_t>(names_.size()); }
  // "'x'" or "'y':(2)2", for each of a list of AxisRefProto.
  std::vector<std::string> Axes(Message& in, const Field& field) const;

 private:
  std::vector<std::string> names_;
  std::string text_;
};

void EncodeMesh(Encoder& out, const Field& field, const DeviceMesh& mesh);
// Reads "'x'" or "'y':(2)2".
void EncodeAxis(Scanner& in, Encoder& out, const Field& field, const DeviceMesh& mesh);

}  // namespace xla_like::hlo_proto

#endif  // XLA_LIKE_HLO_PROTO_MESHES_H_
