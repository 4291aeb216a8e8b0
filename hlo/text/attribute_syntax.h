// The attributes that have a syntax of their own, both ways.

#ifndef XLA_LIKE_HLO_TEXT_ATTRIBUTE_SYNTAX_H_
#define XLA_LIKE_HLO_TEXT_ATTRIBUTE_SYNTAX_H_

#include <string>

#include "xla_like/hlo/text/attribute_table.h"
#include "xla_like/hlo/text/scanner.h"

namespace xla_like {

// "{size=3x3 stride=2x2 pad=1_1x1_1}".
void ReadValue(Scanner& in, Window& window);
std::string ValueText(const Window& window);

// "b01f_01io->b01f".
void ReadValue(Scanner& in, Convolution& labels);
std::string ValueText(const Convolution& labels);

// "1_1x0_2_1".
void ReadValue(Scanner& in, Padding& padding);
std::string ValueText(const Padding& padding);

// "{[0:4], [1:7:2]}".
void ReadValue(Scanner& in, SliceBounds& slice);
std::string ValueText(const SliceBounds& slice);

// "{{0,1},{1,0}}".
void ReadValue(Scanner& in, IdPairs& pairs);
std::string ValueText(const IdPairs& pairs);

}  // namespace xla_like

#endif  // XLA_LIKE_HLO_TEXT_ATTRIBUTE_SYNTAX_H_
