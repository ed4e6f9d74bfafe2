#include "lakefold/base/avro/defaults.h"

#include <fmt/core.h>

#include <algorithm>

namespace lakefold::avro {
namespace {

using Json = nlohmann::json;

class DefaultWriter {
 public:
  void Write(const Node& type, const Json& value) {
    switch (type.kind) {
      case TypeKind::kNull:
        return;
      case TypeKind::kBoolean:
        return bytes.push_back(value.get<bool>() ? 1 : 0);
      case TypeKind::kInt:
      case TypeKind::kLong:
        return Long(value.get<int64_t>());
      case TypeKind::kFloat:
        return Real(value.get<float>());
      case TypeKind::kDouble:
        return Real(value.get<double>());
      case TypeKind::kString:
        return Sized(value.get<std::string>());
      case TypeKind::kBytes:
        return Sized(BytesOfText(value));
      case TypeKind::kFixed:
        return static_cast<void>(bytes += BytesOfText(value));
      case TypeKind::kEnum:
        return Long(std::ranges::find(type.symbols, value.get<std::string>()) - type.symbols.begin());
      case TypeKind::kUnion:
        return Branch(type, value);
      case TypeKind::kRecord:
        for (const RecordField& field : type.fields)
          Write(*field.type, value.contains(field.name) || !field.default_value ? value.at(field.name)
                                                                                : *field.default_value);
        return;
      case TypeKind::kArray:
      case TypeKind::kMap:
        return Items(type, value);
    }
  }

  std::string bytes;

 private:
  // JSON spells each byte as the character of that number, which UTF-8 writes in one byte or in two.
  static std::string BytesOfText(const std::string& text) {
    std::string raw;
    for (size_t at = 0; at < text.size(); ++at) {
      const auto first = static_cast<uint8_t>(text[at]);
      raw.push_back(static_cast<char>(first < 0x80 ? first : first << 6 | (text[++at] & 0x3F)));
    }
    return raw;
  }

  void Long(int64_t number) {
    uint64_t rest = static_cast<uint64_t>(number) << 1 ^ static_cast<uint64_t>(number >> 63);
    for (; rest >= 0x80; rest >>= 7) bytes.push_back(static_cast<char>(rest | 0x80));
    bytes.push_back(static_cast<char>(rest));
  }

  template <typename Number>
  void Real(Number number) {
    bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
  }

  void Sized(const std::string& text) {
    Long(std::ssize(text));
    bytes += text;
  }

  void Branch(const Node& type, const Json& value) {
    const auto fits = [&](const Node* branch) {
      return (branch->kind == TypeKind::kNull) == value.is_null();
    };
    const auto branch = std::ranges::find_if(type.parts, fits);
    Long(branch - type.parts.begin());
    if (branch != type.parts.end()) Write(**branch, value);
  }

  void Items(const Node& type, const Json& value) {
    if (!value.empty()) Long(std::ssize(value));
    for (const auto& [key, item] : value.items()) {
      if (type.kind == TypeKind::kMap) Sized(key);
      Write(*type.parts.front(), item);
    }
    Long(0);
  }
};

}  // namespace

std::string EncodedDefault(const RecordField& field) try {
  DefaultWriter writer;
  writer.Write(*field.type, field.default_value.value());
  return std::move(writer.bytes);
} catch (const Json::exception&) {
  throw Error(kMalformedAvro,
              fmt::format("the Avro schema gives `{}` a default of another type", field.name));
}

}  // namespace lakefold::avro
