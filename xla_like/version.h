// The version of the library, the command and the packages.

#ifndef XLA_LIKE_VERSION_H_
#define XLA_LIKE_VERSION_H_

#define XLA_LIKE_VERSION "0.1.0"

#endif  // XLA_LIKE_VERSION_H_
