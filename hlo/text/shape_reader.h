// Reads shapes.

#ifndef XLA_LIKE_HLO_TEXT_SHAPE_READER_H_
#define XLA_LIKE_HLO_TEXT_SHAPE_READER_H_

#include "xla_like/hlo/shape.h"
#include "xla_like/hlo/text/scanner.h"

namespace xla_like {

// Whether a shape comes next, rather than a name.
bool AtShape(Scanner& in);

// Of a layout, only the order of dimensions is kept: tiles and memory spaces change no value.
// With `before_literal`, braces after a space are not taken for a layout.
Shape ReadShape(Scanner& in, bool before_literal = false);

absl::Status CheckShapeLimits(const Shape& shape);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEXT_SHAPE_READER_H_
