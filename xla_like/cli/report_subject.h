// What a task's report to its command is about, where that is not a rank's number.

#ifndef XLA_LIKE_CLI_REPORT_SUBJECT_H_
#define XLA_LIKE_CLI_REPORT_SUBJECT_H_

#include <cstdint>

namespace xla_like {

enum Subject : int8_t {
  kWholeTask = -1,   // A failure that belongs to no one rank.
  kJobNews = -2,     // The coordinator's word that another task has failed.
  kWarning = -3,     // Printed at once, and only once however many ranks give it.
  kAttachment = -4,  // The longest one follows the error's message.
};

}  // namespace xla_like

#endif  // XLA_LIKE_CLI_REPORT_SUBJECT_H_
