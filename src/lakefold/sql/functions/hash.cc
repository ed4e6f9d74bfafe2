#include <fmt/core.h>
#include <libdeflate.h>
#include <openssl/evp.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "lakefold/base/base64.h"
#include "lakefold/base/text.h"
#include "lakefold/sql/functions/tables.h"
#include "lakefold/sql/values/strings.h"

// Hashes and encodings.
namespace lakefold::sql {
namespace {

Value Digest(const Value& bytes, const EVP_MD* algorithm) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> digest{};
  unsigned size = 0;
  Require(EVP_Digest(bytes.text().data(), bytes.text().size(), digest.data(), &size, algorithm, nullptr) == 1,
          "OpenSSL has the digest");
  return ToLower(ToHex({reinterpret_cast<const char*>(digest.data()), size}));
}

Value Sha2(Args args) {
  const int64_t bits = args[1].integer();
  const EVP_MD* const algorithm = bits == 224   ? EVP_sha224()
                                  : bits == 384 ? EVP_sha384()
                                  : bits == 512 ? EVP_sha512()
                                                : EVP_sha256();
  return bits == 0 || bits == 8 * EVP_MD_get_size(algorithm) ? Digest(args[0], algorithm) : Value();
}

// Spark's variant of Murmur3 mixes in each byte after the last full block, with its sign, as a whole block.
int64_t Murmur3(std::string_view bytes, int64_t seed) {
  auto hash = static_cast<uint32_t>(seed);
  for (size_t at = 0, size = 0; at < bytes.size(); at += size) {
    auto block = static_cast<uint32_t>(int32_t{static_cast<int8_t>(bytes[at])});
    size = at + sizeof block <= bytes.size() ? sizeof block : 1;
    if (size > 1) std::memcpy(&block, &bytes[at], size);
    hash = std::rotl(hash ^ std::rotl(block * 0xcc9e2d51, 15) * 0x1b873593, 13) * 5 + 0xe6546b64;
  }
  hash ^= bytes.size();
  hash = (hash ^ hash >> 16) * 0x85ebca6b;
  hash = (hash ^ hash >> 13) * 0xc2b2ae35;
  return static_cast<int32_t>(hash ^ hash >> 16);
}

int64_t XxHash(std::string_view bytes, int64_t seed) {
  return static_cast<int64_t>(XXH64(bytes.data(), bytes.size(), seed));
}

template <typename T>
std::string BytesOf(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string HashedBytes(const Value& value, const Type& type) {
  if (value.form() == Value::Form::kText) return value.text();
  if (type.is_floating()) {
    const double real = std::isnan(value.real()) ? double{NAN} : value.real() + 0.0;
    return type.is(Kind::kFloat) ? BytesOf(static_cast<float>(real)) : BytesOf(real);
  }
  if (type.is(Kind::kDecimal) && type.precision() > 18) {  // The bytes are those of Java's BigInteger.
    std::string bytes;
    for (Int128 rest = value.number(); bytes.empty() || rest != (bytes[0] & 0x80 ? -1 : 0); rest >>= 8)
      bytes.insert(0, 1, static_cast<char>(rest));
    return bytes;
  }
  return StorageType(type) == "bigint" || type.is(Kind::kDecimal)
             ? BytesOf(value.integer())
             : BytesOf(static_cast<int32_t>(value.integer()));
}

// Each value's hash is the seed of the next, and NULL changes nothing.
int64_t HashItems(Args items, const Type& type, int64_t seed, decltype(Murmur3) hash) {
  for (size_t i = 0; i < items.size(); ++i) {
    const Type& item_type = type.fields()[type.is(Kind::kStruct) ? i : 0].type;
    if (items[i].is_null()) continue;
    seed = item_type.is_nested() ? HashItems(items[i].items(), item_type, seed, hash)
                                 : hash(HashedBytes(items[i], item_type), seed);
  }
  return seed;
}

Typed RowHash(Call& call) {
  const Type row = StructOf(call.args).type;
  if (row.Contains(Kind::kMap) || row.Contains(Kind::kVariant)) call.Refuse("a map or a variant");
  const bool wide = call.name == "xxhash64";
  return call.ApplyToNulls(wide ? Kind::kBigint : Kind::kInt, [row, wide](Args args) {
    return Value(HashItems(args, row, 42, wide ? XxHash : Murmur3));
  });
}

Value MimeBase64(Args args) {
  constexpr size_t kLineLength = 76;
  std::string text = ToBase64(args[0].text());
  for (size_t at = kLineLength; at < text.size(); at += kLineLength + 2) text.insert(at, "\r\n");
  return text;
}

// Decodes as Spark's to_binary does: white space is skipped, and the padding may be left out altogether.
std::optional<std::string> FromSpacedBase64(std::string text) {
  std::erase_if(text, IsSpace);
  if (!text.ends_with('=')) text.resize((text.size() + 3) / 4 * 4, '=');
  return TryFromBase64(text);
}

// Decodes as Spark's unbase64 does, which skips all bytes outside the alphabet, and surplus padding.
std::optional<std::string> FromMimeBase64(std::string text) {
  std::erase_if(text, [](char c) { return !IsLetter(c) && !IsDigit(c) && c != '+' && c != '/' && c != '='; });
  const size_t last_unit = text.find_last_not_of('=') / 4 * 4;
  if (last_unit < text.size() && text.find('=') < last_unit + 4)
    text.resize(std::min(text.size(), last_unit + 4));
  return FromSpacedBase64(std::move(text));
}

Value Required(const std::optional<std::string>& bytes, std::string_view format) {
  if (!bytes) BadArgument(fmt::format("the text is not valid {}", format));
  return bytes;
}

Typed ToBinary(Call& call) {
  const std::string format = ToLower(call.Constant(1).text());
  if (!IsOneOf(format, "hex base64 utf-8 utf8")) call.Mismatch(1, "'hex', 'base64' or 'utf-8'");
  return call.Apply(Kind::kBinary, [format, lenient = call.name.starts_with("try")](Args args) {
    const std::string& text = args[0].text();
    const std::optional<std::string> bytes = format == "hex"      ? FromHex(text)
                                             : format == "base64" ? FromSpacedBase64(text)
                                                                  : text;
    return lenient ? Value(bytes) : Required(bytes, format);
  });
}

Typed Recode(Call& call) {
  const std::string charset = ToLower(call.Constant(1).text());
  if (!IsOneOf(charset, "utf-8 us-ascii iso-8859-1"))
    call.Refuse("a character set other than UTF-8, US-ASCII or ISO-8859-1");
  const bool encodes = call.name == "encode";
  const int limit = charset == "us-ascii" ? 0x7F : charset == "utf-8" ? 0x10FFFF : 0xFF;
  return call.Apply(encodes ? Kind::kBinary : Kind::kString, [=](Args args) {
    std::string result;
    for (std::string_view rest = args[0].text(); !rest.empty();) {
      const bool byte_in = limit <= 0xFF && !encodes;
      const int code = byte_in ? static_cast<unsigned char>(rest[0]) : CodePoint(ConsumeCharacter(rest));
      rest.remove_prefix(byte_in ? 1 : 0);
      if (code < 0 || code > limit) Required(std::nullopt, charset);
      limit <= 0xFF && encodes ? result.push_back(static_cast<char>(code)) : AppendCodePoint(result, code);
    }
    return Value(std::move(result));
  });
}

Value UrlEncode(Args args) {
  std::string text;
  for (const char c : args[0].text()) {
    const bool plain =
        IsLetter(c) || IsDigit(c) || std::string_view(".-*_").find(c) != std::string_view::npos;
    text += plain ? std::string(1, c) : c == ' ' ? "+" : "%" + ToHex({&c, 1});
  }
  return text;
}

Value UrlDecode(Args args) {
  const std::string spaced = ReplaceAll(args[0].text(), "+", " ");
  const auto parts = Split(spaced, "%");
  std::string bytes(parts[0]);
  for (const std::string_view part : std::span(parts).subspan(1)) {
    bytes += Required(part.size() < 2 ? std::nullopt : FromHex(part.substr(0, 2)), "in a URL").text();
    bytes += part.substr(2);
  }
  return ToValidUtf8(bytes);
}

const Function kHashes[] = {
    {"md5", "binary -> string", [](Args a) { return Digest(a[0], EVP_md5()); }},
    {"sha sha1", "binary -> string", [](Args a) { return Digest(a[0], EVP_sha1()); }},
    {"sha2", "binary, int -> string", Sha2},
    {"crc32", "binary -> bigint",
     [](Args a) -> Value { return libdeflate_crc32(0, a[0].text().data(), a[0].text().size()); }},
    {"hash xxhash64", "any, any...", RowHash},
    {"base64", "binary -> string", MimeBase64},
    {"unbase64", "string -> binary", [](Args a) { return Required(FromMimeBase64(a[0].text()), "base64"); }},
    {"unhex", "string -> binary", [](Args a) -> Value { return FromHex(a[0].text()); }},
    {"to_binary try_to_binary", "string, string='hex'", ToBinary},
    {"encode", "string, string", Recode},
    {"decode", "binary, string", Recode},
    {"url_encode", "string -> string", UrlEncode},
    {"url_decode", "string -> string", UrlDecode},
    {"try_url_decode", "string -> string", OrNull<UrlDecode>},
};

}  // namespace

Functions HashFunctions() { return kHashes; }

}  // namespace lakefold::sql
