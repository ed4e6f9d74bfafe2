#include "lakefold/sql/values/base64.h"

#include <openssl/evp.h>

#include "lakefold/sql/strings.h"

namespace lakefold::sql {
namespace {

// Runs one of OpenSSL's block coders, whose output is shorter than twice its input and a block.
std::string CodeBlock(decltype(EVP_EncodeBlock) coder, std::string_view input) {
  std::string output(input.size() * 2 + 4, '\0');
  output.resize(coder(reinterpret_cast<unsigned char*>(output.data()),
                      reinterpret_cast<const unsigned char*>(input.data()), static_cast<int>(input.size())));
  return output;
}

}  // namespace

std::string ToBase64(std::string_view bytes) { return CodeBlock(EVP_EncodeBlock, bytes); }

std::optional<std::string> FromBase64(std::string_view text) {
  std::string digits(text.substr(0, text.find('=')));
  std::erase_if(digits, [](char c) { return !IsLetter(c) && !IsDigit(c) && c != '+' && c != '/'; });
  if (digits.size() % 4 == 1) return std::nullopt;
  const size_t size = digits.size() * 3 / 4;
  digits.resize((digits.size() + 3) / 4 * 4, 'A');
  return CodeBlock(EVP_DecodeBlock, digits).substr(0, size);
}

}  // namespace lakefold::sql
