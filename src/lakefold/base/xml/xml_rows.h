#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lakefold/base/arrow.h"
#include "lakefold/base/error.h"

namespace lakefold {

inline constexpr ErrorCode kMalformedXml{"MALFORMED_XML"};

// These are Spark's options for XML, with its defaults.
struct XmlOptions {
  // `option` returns the value of the option of that name, if it is given.
  static XmlOptions From(const std::function<std::optional<std::string>(std::string_view)>& option);

  std::string row_tag;  // If this is empty, the document's root is the only row.
  std::string attribute_prefix = "_";
  std::string value_tag = "_VALUE";
  std::optional<std::string> null_value;
  bool excludes_attributes = false;
  bool ignores_namespaces = false;
  bool trims = true;
};

// An element of a row. Its attributes are its first children, under their prefixed names.
struct XmlElement {
  std::string name;
  std::optional<std::string>
      text;  // An element with children has its text as one of them, under the value tag.
  std::vector<XmlElement> children;
  int64_t line = 0;
};

// Finds the rows of a document as its bytes arrive. It loads no external entity, and limits how far entities
// expand. Throws kMalformedXml, which names the line.
class XmlRows {
 public:
  static constexpr size_t kMostDepth = 60;
  static constexpr int64_t kMostRowBytes = 128 << 20;
  static constexpr size_t kMostOtherTags = 8;

  // Unless the bytes are known to be UTF-8, the document's declaration tells their encoding. `options` must
  // outlive this object.
  XmlRows(const XmlOptions& options, bool is_utf8);
  ~XmlRows();

  void Feed(std::string_view bytes, bool is_last);
  // Returns the next of the rows that are complete, if there is one.
  std::optional<XmlElement> Take();

  // After a failure, returns the encoding that the document declares, if it must be converted before it is
  // fed.
  const std::string& foreign_encoding() const;
  // Returns the first few names of elements outside all rows.
  const std::set<std::string>& other_tags() const;

 private:
  class Parser;
  std::unique_ptr<Parser> parser_;
};

// Writes an element as JSON whose scalars are all strings. `type`, which may be null, says where a single
// child is an array's only item, and where plain text is a struct's value.
void AppendXmlAsJson(const XmlElement& element, const TypePtr& type, const XmlOptions& options,
                     std::string& json);

}  // namespace lakefold
