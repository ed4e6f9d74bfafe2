#include "lakefold/base/xml/xml_rows.h"

#include <expat.h>
#include <fmt/format.h>

#include <map>

#include "lakefold/base/json_text.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/variant.h"

namespace lakefold {
namespace {

std::string_view WithoutPrefix(std::string_view name) { return name.substr(name.find(':') + 1); }

TypePtr TypeOfChild(const TypePtr& parent, const std::string& name) {
  if (!parent || IsVariant(*parent)) return nullptr;
  if (parent->id() == arrow::Type::MAP) return parent->field(0)->type()->field(1)->type();
  const std::optional<int> index =
      parent->id() == arrow::Type::STRUCT ? FindField(parent->fields(), name) : std::nullopt;
  return index ? parent->field(*index)->type() : nullptr;
}

}  // namespace

XmlOptions XmlOptions::From(const std::function<std::optional<std::string>(std::string_view)>& option) {
  const auto flag = [&](std::string_view name, const char* otherwise) {
    return EqualsIgnoreCase(option(name).value_or(otherwise), "true");
  };
  return {option("rowTag").value_or(""),          option("attributePrefix").value_or("_"),
          option("valueTag").value_or("_VALUE"),  option("nullValue"),
          flag("excludeAttribute", "false"),      flag("ignoreNamespace", "false"),
          flag("ignoreSurroundingSpaces", "true")};
}

class XmlRows::Parser {
 public:
  Parser(const XmlOptions& options, bool is_utf8)
      : options_(options), expat_(XML_ParserCreate(is_utf8 ? "UTF-8" : nullptr), XML_ParserFree) {
    XML_SetUserData(expat_.get(), this);
    XML_SetElementHandler(
        expat_.get(),
        [](void* self, const char* name, const char** attributes) {
          static_cast<Parser*>(self)->Open(name, attributes);
        },
        [](void* self, const char* /*name*/) { static_cast<Parser*>(self)->Close(); });
    XML_SetCharacterDataHandler(expat_.get(), [](void* self, const char* text, int size) {
      static_cast<Parser*>(self)->AddText({text, static_cast<size_t>(size)});
    });
    XML_SetExternalEntityRefHandler(
        expat_.get(), [](XML_Parser, const char*, const char*, const char*, const char*) { return 0; });
    XML_SetUnknownEncodingHandler(
        expat_.get(),
        [](void* self, const char* name, XML_Encoding* /*unused*/) {
          static_cast<Parser*>(self)->foreign_encoding = name;
          return int{XML_STATUS_ERROR};
        },
        this);
    XML_SetSkippedEntityHandler(expat_.get(), [](void* self, const char* name, int /*is_parameter*/) {
      static_cast<Parser*>(self)->Stop(fmt::format("the entity &{}; is defined outside the document", name));
    });
  }

  void Feed(std::string_view bytes, bool is_last) {
    if (XML_Parse(expat_.get(), bytes.data(), static_cast<int>(bytes.size()), is_last ? 1 : 0) ==
        XML_STATUS_OK)
      return;
    throw Error(kMalformedXml,
                fmt::format("line {} is not well-formed XML: {}", XML_GetCurrentLineNumber(expat_.get()),
                            problem_.empty() ? XML_ErrorString(XML_GetErrorCode(expat_.get())) : problem_));
  }

  std::deque<XmlElement> rows;
  std::string foreign_encoding;
  std::set<std::string> other_tags;

 private:
  // An exception must not pass through expat.
  void Stop(std::string problem) {
    problem_ = std::move(problem);
    XML_StopParser(expat_.get(), XML_FALSE);
  }

  std::string NameOf(std::string_view written) const {
    return std::string(options_.ignores_namespaces ? WithoutPrefix(written) : written);
  }

  std::optional<std::string> ValueOf(std::string_view text) const {
    if (options_.trims) text = Trim(text);
    return text == options_.null_value ? std::nullopt : std::optional<std::string>(text);
  }

  void Open(std::string_view name, const char** attributes) {
    const std::string& tag = options_.row_tag;
    if (open_.empty() && !tag.empty() && name != tag && WithoutPrefix(name) != tag) {
      if (other_tags.size() < kMostOtherTags) other_tags.emplace(WithoutPrefix(name));
      return;
    }
    if (open_.empty()) row_start_ = XML_GetCurrentByteIndex(expat_.get());
    if (open_.size() == kMostDepth) Stop(fmt::format("a row nests more than {} deep", kMostDepth));
    if (XML_GetCurrentByteIndex(expat_.get()) - row_start_ > kMostRowBytes)
      Stop(fmt::format("a row has over {} MB", kMostRowBytes >> 20));
    XmlElement& element = open_.emplace_back(
        XmlElement{NameOf(name), "", {}, static_cast<int64_t>(XML_GetCurrentLineNumber(expat_.get()))});
    for (; *attributes != nullptr && !options_.excludes_attributes; attributes += 2)
      element.children.push_back({options_.attribute_prefix + NameOf(attributes[0]), ValueOf(attributes[1])});
  }

  void AddText(std::string_view text) {
    if (!open_.empty()) *open_.back().text += text;
  }

  void Close() {
    if (open_.empty()) return;
    XmlElement element = std::move(open_.back());
    open_.pop_back();
    const bool is_plain = element.children.empty() && !open_.empty();
    if (!is_plain && !Trim(*element.text).empty())
      element.children.push_back({options_.value_tag, ValueOf(*element.text)});
    element.text = is_plain ? ValueOf(*element.text) : std::nullopt;
    if (open_.empty()) return rows.push_back(std::move(element));
    open_.back().children.push_back(std::move(element));
  }

  const XmlOptions& options_;
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> expat_;
  std::vector<XmlElement> open_;  // The row that is being read, and the open elements within it.
  int64_t row_start_ = 0;
  std::string problem_;
};

XmlRows::XmlRows(const XmlOptions& options, bool is_utf8)
    : parser_(std::make_unique<Parser>(options, is_utf8)) {}
XmlRows::~XmlRows() = default;

void XmlRows::Feed(std::string_view bytes, bool is_last) { parser_->Feed(bytes, is_last); }

const std::string& XmlRows::foreign_encoding() const { return parser_->foreign_encoding; }

const std::set<std::string>& XmlRows::other_tags() const { return parser_->other_tags; }

std::optional<XmlElement> XmlRows::Take() {
  if (parser_->rows.empty()) return std::nullopt;
  XmlElement row = std::move(parser_->rows.front());
  parser_->rows.pop_front();
  return row;
}

void AppendXmlAsJson(const XmlElement& element, const TypePtr& type, const XmlOptions& options,
                     std::string& json) {
  const bool wants_object =
      type && !IsVariant(*type) && (type->id() == arrow::Type::STRUCT || type->id() == arrow::Type::MAP);
  if (element.children.empty() && wants_object) {
    json += element.text.value_or("").empty()
                ? "{}"
                : fmt::format("{{{}:{}}}", JsonString(options.value_tag), JsonString(*element.text));
    return;
  }
  if (element.children.empty()) {
    const bool is_null =
        !element.text || (element.text->empty() && type && type->id() != arrow::Type::STRING);
    json += is_null ? "null" : JsonString(*element.text);
    return;
  }
  std::map<std::string, std::vector<const XmlElement*>> by_name;
  for (const XmlElement& child : element.children) by_name[child.name].push_back(&child);
  json += '{';
  for (const auto& [name, namesakes] : by_name) {
    const TypePtr wanted = TypeOfChild(type, name);
    const bool wants_array = wanted && wanted->id() == arrow::Type::LIST;
    const bool is_array = wants_array || namesakes.size() > 1;
    json += JsonString(name) + (is_array ? ":[" : ":");
    for (const XmlElement* child : namesakes) {
      AppendXmlAsJson(*child, wants_array ? wanted->field(0)->type() : wanted, options, json);
      json += ',';
    }
    if (is_array) json.insert(json.size() - 1, "]");
  }
  json.back() = '}';
}

}  // namespace lakefold
