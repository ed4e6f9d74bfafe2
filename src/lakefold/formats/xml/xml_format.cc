#include <arrow/type.h>
#include <fmt/format.h>

#include <map>

#include "lakefold/base/types.h"
#include "lakefold/base/xml/xml_rows.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/format.h"
#include "lakefold/formats/json/json_rows.h"
#include "lakefold/formats/row_builder.h"
#include "lakefold/formats/text_input.h"
#include "lakefold/formats/type_guess.h"

namespace lakefold {
namespace {

class XmlRecords {
 public:
  explicit XmlRecords(const FileTask& task) : task_(task), place_{task.file.path} {
    Start(task.options->encoding);
  }

  std::optional<XmlElement> Next() try {
    constexpr size_t kBytesAtOnce = 64 << 10;
    std::optional<XmlElement> row = rows_->Take();
    for (; !row && !has_ended_; row = rows_->Take()) {
      has_ended_ = input_->window().empty() && !input_->Extend();
      const std::string_view bytes = input_->window().substr(0, kBytesAtOnce);
      if (!has_ended_ || input_->position() > 0) rows_->Feed(bytes, has_ended_);
      input_->Skip(bytes.size());
    }
    if (row) place_.number = row->line;
    if (place_.number == 0) CheckRowTag();
    return row;
  } catch (const Error& error) {
    if (error.code() != kMalformedXml) throw;
    if (const std::string declared = rows_->foreign_encoding(); !declared.empty()) {
      Start(declared);
      return Next();
    }
    throw Error(kMalformedRecord, fmt::format("{}: {}", place_.path, error.message()))
        .Help(
            "mend the file, which must be one whole document; if it is not in the encoding that it declares, "
            "give the option encoding");
  }

  const FilePlace& place() const { return place_; }

 private:
  void Start(const std::string& encoding) {
    input_.emplace(*task_.storage, task_.file, encoding);
    rows_.emplace(task_.options->xml, !encoding.empty() || input_->is_transcoded());
    has_ended_ = false;
  }

  // A document without rows may be an empty export, or one that another flow reads by another tag.
  void CheckRowTag() const {
    const std::string& wanted = task_.options->xml.row_tag;
    const std::set<std::string>& found = rows_->other_tags();
    for (const std::string& tag : found) {
      if (EqualsIgnoreCase(tag, wanted))
        throw Error(kInvalidOption,
                    fmt::format("the rowTag is '{}', but {} has only <{}>", wanted, place_.path, tag));
    }
    if (found.size() < 2 || !task_.tally) return;
    task_.tally->Count(Finding::kMissingRowTag, [&] {
      return Tally::Example{place_,
                            fmt::format("it has <{}>, and no <{}>", fmt::join(found, ">, <"), wanted)};
    });
  }

  const FileTask task_;
  std::optional<TextInput> input_;
  std::optional<XmlRows> rows_;
  FilePlace place_;
  bool has_ended_ = false;
};

// An element that is repeated anywhere is an array everywhere, and one that has attributes anywhere is a
// struct.
TypePtr MergeXml(const TypePtr& a, const TypePtr& b) {
  const auto is = [](const TypePtr& type, arrow::Type::type id) { return type->id() == id; };
  if (is(a, arrow::Type::NA) || is(b, arrow::Type::NA)) return is(a, arrow::Type::NA) ? b : a;
  const auto item = [&](const TypePtr& type) {
    return is(type, arrow::Type::LIST) ? type->field(0)->type() : type;
  };
  if (is(a, arrow::Type::LIST) || is(b, arrow::Type::LIST)) return ListType(MergeXml(item(a), item(b)));
  if (!is(a, arrow::Type::STRUCT) && !is(b, arrow::Type::STRUCT)) return CommonType(a, b);
  const auto as_struct = [&](const TypePtr& type) {
    return is(type, arrow::Type::STRUCT) ? type
                                         : arrow::struct_({arrow::field(XmlOptions().value_tag, type)});
  };
  return MergeStructs(*as_struct(a), *as_struct(b), MergeXml);
}

TypePtr GuessElement(const XmlElement& element, const ReaderOptions& options) {
  if (element.children.empty()) {
    if (element.text.value_or("").empty()) return arrow::null();
    const Typing typing =
        ContainsIgnoreCase(options.keys, element.name) ? Typing::kInferredKey : Typing::kInferred;
    return options.infer_types.value_or(true) ? GuessType(*element.text, options.patterns, typing)
                                              : arrow::utf8();
  }
  std::map<std::string, FieldPtr> by_name;
  for (const XmlElement& child : element.children) {
    const TypePtr guess = GuessElement(child, options);
    FieldPtr& field = by_name[ToLower(child.name)];
    field =
        field ? field->WithType(MergeXml(field->type(), ListType(guess))) : arrow::field(child.name, guess);
  }
  arrow::FieldVector fields;
  for (const auto& [name, field] : by_name) fields.push_back(field);
  return arrow::struct_(fields);
}

TypePtr InferXml(const FileTask& task) {
  TypePtr columns = arrow::struct_(arrow::FieldVector());
  for (XmlRecords records(task); const std::optional<XmlElement> row = records.Next();)
    columns = MergeXml(columns, GuessElement(*row, *task.options));
  return columns;
}

// Rows take the way of JSON, and so are converted and rescued by the same rules.
class XmlReader {
 public:
  explicit XmlReader(const FileTask& task)
      : records_(task),
        rows_(task, [this] { return records_.place(); }),
        objects_(rows_),
        type_(arrow::struct_(task.columns->fields())) {}

  RowBuilder& rows() { return rows_; }

  bool ReadRecord() {
    const std::optional<XmlElement> row = records_.Next();
    if (!row) return false;
    json_.clear();
    AppendXmlAsJson(*row, type_, rows_.task().options->xml, json_);
    const size_t size = json_.size();
    objects_.Add({json_.append(TextInput::kPaddingBytes, ' ').data(), size});
    return true;
  }

 private:
  XmlRecords records_;
  RowBuilder rows_;
  JsonRows objects_;
  const TypePtr type_;
  std::string json_;
};

void AddXmlPieces(const FileTask& task, std::vector<Piece>& pieces) {
  pieces.emplace_back([task] { return StreamOfRecords(std::make_shared<XmlReader>(task)); });
}

}  // namespace

const FileFormat kXmlFormat{
    .name = "xml", .infer = InferXml, .merge = MergeXml, .add_pieces = AddXmlPieces, .sorts_columns = true};

}  // namespace lakefold
