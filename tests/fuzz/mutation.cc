#include "tests/fuzz/mutation.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace xla_like::fuzz {
namespace {

bool InWord(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.'; }
bool IsNumber(const std::string& token) {
  return absl::ascii_isdigit(token[token[0] == '-' ? 1 : 0]);
}
bool IsWord(const std::string& token) { return InWord(token[0]) && !IsNumber(token); }

// Words, numbers and single other bytes. A window's "2x3" is several.
Strings Tokens(const std::string& text) {
  Strings tokens;
  for (const char c : text) {
    const bool continues =
        !tokens.empty() &&
        (IsNumber(tokens.back()) ? absl::ascii_isdigit(c) : IsWord(tokens.back()) && InWord(c));
    (continues ? tokens.back() : tokens.emplace_back()) += c;
  }
  return tokens;
}

// The first token of a kind from a random place on, or else any.
std::string& AnyThat(bool (*fits)(const std::string&), Strings& tokens, Random& random) {
  const auto start = tokens.begin() + random() % tokens.size();
  const auto found = std::find_if(start, tokens.end(), fits);
  return found == tokens.end() ? *start : *found;
}

std::string OtherWord(const std::string& word, Strings& tokens,
                      const std::vector<Strings>& alternatives, Random& random) {
  for (const Strings& list : alternatives) {
    if (std::ranges::count(list, word) > 0) return Any(list, random);
  }
  // The nearer a word is, the likelier it is in scope, and one of the same length is of its kind.
  std::string other = AnyThat(IsWord, tokens, random);
  for (int tries = 0; tries < 8 && other.size() != word.size(); ++tries) {
    other = AnyThat(IsWord, tokens, random);
  }
  return other;
}

// Removes or repeats a few items.
template <typename Items>
void Rearrange(Items& items, size_t most, Random& random) {
  const size_t begin = random() % items.size();
  const size_t end = std::min(begin + 1 + random() % most, items.size());
  const Items run(items.begin() + begin, items.begin() + end);
  const size_t place = random() % 2 == 0 ? begin : random() % items.size();
  if (random() % 2 == 0) {
    items.erase(items.begin() + begin, items.begin() + end);
  } else {
    items.insert(items.begin() + place, run.begin(), run.end());
  }
}

}  // namespace

int64_t AnyNumber(Random& random) {
  if (random() % 4 != 0) return static_cast<int64_t>(random() % 7) - 1;
  constexpr int kBits[] = {3, 4, 6, 7, 8, 10, 16, 20, 24, 31, 32, 40, 46, 48, 62, 63};
  const uint64_t near = (uint64_t{1} << Any(kBits, random)) + random() % 3 - 1;
  return static_cast<int64_t>(random() % 4 == 0 ? -near : near);
}

void MutateBytes(std::string& input, Random& random) {
  if (input.empty()) input = " ";
  const size_t place = random() % input.size();
  switch (random() % 4) {
    case 0:
      return Rearrange(input, 16, random);
    case 1:
      input[place] = static_cast<char>(input[place] ^ 1 << random() % 8);
      return;
    default: {
      const int64_t number = AnyNumber(random);
      const size_t width = std::min(size_t{1} << random() % 4, input.size() - place);
      input.replace(place, width, reinterpret_cast<const char*>(&number), width);
    }
  }
}

void MutateText(std::string& input, const std::vector<Strings>& alternatives, Random& random) {
  const uint64_t kind = random() % 16;
  if (input.empty() || kind == 0) return MutateBytes(input, random);
  if (kind == 1) {
    Strings lines = absl::StrSplit(input, '\n');
    Rearrange(lines, 2, random);
    input = absl::StrJoin(lines, "\n");
    return;
  }
  Strings tokens = Tokens(input);
  if (kind < 4) {
    Rearrange(tokens, 4, random);
  } else {
    std::string& token = AnyThat(kind < 10 ? IsNumber : IsWord, tokens, random);
    const std::string old = token;
    token = kind < 10 ? std::to_string(AnyNumber(random))
                      : OtherWord(old, tokens, alternatives, random);
    // A size or a type that changes everywhere leaves the text consistent.
    if (random() % 3 == 0) std::ranges::replace(tokens, old, std::string(token));
  }
  input = absl::StrJoin(tokens, "");
}

}  // namespace xla_like::fuzz
