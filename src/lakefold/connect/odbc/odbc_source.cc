#include "lakefold/connect/odbc/odbc_source.h"

#include <arrow/record_batch.h>
#include <arrow/type.h>
#include <fmt/core.h>

#include <atomic>
#include <cstdlib>
#include <mutex>

#include "lakefold/base/io/spill_file.h"
#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/base/uuid.h"
#include "lakefold/connect/odbc/cursor.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/option_reader.h"
#include "lakefold/sql/syntax/parse.h"
#include "lakefold/sql/values/regex.h"

namespace lakefold {
namespace {

struct OdbcOptions {
  std::string settings;
  std::string query;
  std::string hints;
  bool prefers_ntz = true;
  std::vector<std::string> warnings;
};

// A name is passed on as written, so that the database's own rules of case and quoting apply.
std::string QueryOfTable(const std::string& table) {
  constexpr size_t kLongestName = 1000;
  const sql::Regex quoted_name(R"(\A(([\w$#@]|[^\x00-\x7f])|\.|"[^"]*"|`[^`]*`|\[[^\]]*\])+\z)");
  if (table.size() > kLongestName || !quoted_name.Matches(table))
    throw InvalidOption("table", "a name, quoted as its database needs", table)
        .Help("give SQL as query => '...'");
  return "SELECT * FROM " + table;
}

OdbcOptions ParseOdbcOptions(const FunctionCall& call) {
  OptionReader reader(call.options);
  const std::string& written = call.arguments[0];
  OdbcOptions options{written.substr(0, written.find_last_not_of("; ") + 1)};
  if (const auto user = reader.Text("user")) options.settings += odbc::Setting("UID", *user);
  if (const auto password = reader.Text("password")) options.settings += odbc::Setting("PWD", *password);
  if (const auto variable = reader.Text("passwordEnv")) {
    const char* password = std::getenv(variable->c_str());
    if (password == nullptr)
      throw InvalidOption("passwordEnv", "the name of a variable that is set", *variable);
    options.settings += odbc::Setting("PWD", password);
  }
  odbc::KeepSettingsSecret(options.settings);
  const auto table = reader.Text("table");
  const auto query = reader.Text("query");
  if (table.has_value() == query.has_value())
    throw Error(kInvalidOption, "read_odbc needs either table => '...' or query => '...'");
  options.query = table ? QueryOfTable(*table) : *query;
  options.hints = reader.Text("schemaHints").value_or("");
  options.prefers_ntz = reader.Flag("preferTimestampNTZ").value_or(true);
  options.warnings = reader.Warnings();
  return options;
}

// Holds a query's result. It is fetched once, into a local file, so that every reading of it gives the same
// rows and the database is not kept waiting for the flow.
class OdbcResult {
 public:
  OdbcResult(const Context& context, const OdbcOptions& options)
      : context_(context), connection_(std::in_place, options.settings) {
    const odbc::Handle& statement = statement_.emplace(SQL_HANDLE_STMT, connection_->handle().get());
    std::u16string query = odbc::ToUtf16(options.query);
    statement.Check(odbc::SQLPrepareW(statement.get(), odbc::Wide(query), SQL_NTS));
    SQLSMALLINT count = 0;
    statement.Check(odbc::SQLNumResultCols(statement.get(), &count));
    if (count == 0) throw Error(kInvalidOption, "the query of read_odbc gives no columns");
    for (int number = 1; number <= count; ++number)
      columns_.push_back(odbc::DescribeColumn(statement, number, connection_->dialect()));
    ChooseTypes(options);
  }

  SchemaPtr schema() const {
    arrow::FieldVector fields;
    for (const odbc::Column& column : columns_) fields.push_back(column.field);
    return arrow::schema(fields);
  }

  // Returns the batch at `index`, or null past the last. The first call fetches the whole result.
  BatchPtr Part(size_t index) {
    Fetch();
    if (index >= parts_.size()) return nullptr;
    fraction_read_ = static_cast<double>(index + 1) / static_cast<double>(parts_.size());
    return file_->Read(parts_[index]);
  }

  double fraction_read() const { return fraction_read_; }

 private:
  void ChooseTypes(const OdbcOptions& options) {
    for (odbc::Column& column : columns_) {
      if (!options.prefers_ntz && column.field->type()->Equals(TimestampNtzType()))
        column.field = column.field->WithType(TimestampType());
    }
    if (options.hints.empty()) return;
    for (const auto& [name, type] : sql::ParseSchemaHints(sql::MakeSource("schemaHints", options.hints))) {
      const std::optional<int> index = FindField(schema()->fields(), name.ToString());
      if (!index || !odbc::IsReadable(*type))
        throw InvalidOption("schemaHints", "columns of the result, with types that are not nested",
                            name.ToString());
      columns_[*index].field = columns_[*index].field->WithType(type);
    }
  }

  void Fetch() {
    const std::lock_guard lock(mutex_);
    if (failure_) throw Error(*failure_);
    if (file_) return;
    try {
      file_.emplace(context_.spill_folder, schema());
      odbc::Cursor cursor(*statement_, columns_, connection_->CanRefetch());
      while (const BatchPtr part = cursor.Next()) parts_.push_back(file_->Write(*part));
    } catch (...) {
      failure_ = CurrentError();
      throw;
    }
    statement_.reset();
    connection_.reset();
  }

  const Context& context_;
  std::optional<odbc::Connection> connection_;
  std::optional<odbc::Handle> statement_;
  std::vector<odbc::Column> columns_;
  std::mutex mutex_;
  std::optional<Error> failure_;
  std::optional<SpillFile> file_;
  std::vector<SpillFile::Location> parts_;
  std::atomic<double> fraction_read_ = 0;
};

class OdbcSource final : public Source {
 public:
  OdbcSource(const Context& context, const OdbcOptions& options)
      : result_(std::make_shared<OdbcResult>(context, options)), warnings_(options.warnings) {}

  SchemaPtr schema() const override { return result_->schema(); }
  SchemaPtr hidden_schema() const override { return arrow::schema(arrow::FieldVector()); }
  std::vector<std::string> warnings() const override { return warnings_; }

  // Nothing tells whether a database has changed, so each reading has a fingerprint of its own.
  std::optional<SourceBatch> Next() override {
    if (std::exchange(done_, true)) return std::nullopt;
    const auto open = [result = result_](const std::vector<std::string>& columns) {
      arrow::FieldVector fields;
      for (const std::string& name : columns) fields.push_back(FieldCalled(*result->schema(), name));
      const Stream all{result->schema(),
                       [result, next = size_t{0}]() mutable { return result->Part(next++); }};
      return Conformed(all, arrow::schema(fields));
    };
    return SourceBatch{open, [result = result_] { return result->fraction_read(); },
                       [] { return std::vector<std::string>(); }, Fingerprint(Uuid::Random().ToString())};
  }

 private:
  static FieldPtr FieldCalled(const arrow::Schema& schema, const std::string& name) {
    const auto same = [&](const FieldPtr& field) { return EqualsIgnoreCase(field->name(), name); };
    if (std::ranges::count_if(schema.fields(), same) == 1)
      return *std::ranges::find_if(schema.fields(), same);
    throw Error(kInvalidOption, fmt::format("the query of read_odbc has two columns called `{}`", name))
        .Help("give one of them an alias");
  }

  const std::shared_ptr<OdbcResult> result_;
  const std::vector<std::string> warnings_;
  bool done_ = false;
};

}  // namespace

std::string OdbcLabel(const FunctionCall& call) {
  ParseOdbcOptions(call);
  return OptionReader(call.options).Text("table").value_or("a query") + " over ODBC";
}

std::unique_ptr<Source> OpenOdbc(const Context& context, const FunctionCall& call,
                                 const std::optional<StreamStart>& start) {
  if (start) {
    throw Error(kUnsupported, "read_odbc gives rows as they are now, so it is not a stream")
        .Help("follow its changes with AUTO CDC INTO ... FROM SNAPSHOT read_odbc(...)");
  }
  return std::make_unique<OdbcSource>(context, ParseOdbcOptions(call));
}

}  // namespace lakefold
