#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lakefold/catalog/catalog.h"
#include "lakefold/connect/files/file_source.h"
#include "lakefold/connect/functions/table_functions.h"
#include "lakefold/sql/references.h"

namespace lakefold {

struct Dataset;
class Pipeline;
struct Input;

// Holds a query, with what each of its references stands for.
struct LinkedQuery {
  sql::QueryPtr query;
  std::vector<Input> inputs;

  // Returns the inputs that are not views, including those read through views, in the order of the text.
  std::vector<const Input*> Leaves() const;
  bool ReadsStream() const;
  const Input& Find(const sql::TableReference& reference) const;
};

// An input is something that a query reads.
struct Input {
  enum class Kind {
    kFiles,
    kFunction,
    kTable,
    kView,
    kHiddenEvents,
    kQuarantine,
    kEventLog,
    kFileList,
    kCuts,
    kLastVersion,
    kCurrentVersion
  };

  Kind kind = Kind::kTable;
  sql::TableReference reference;
  Namespace names;  // The catalog and schema in force where the reference was written.
  bool stream = false;
  // An input is identified by either `name` or `path`.
  std::optional<TableName> name;
  std::string path;
  const Dataset* dataset = nullptr;  // Null unless the pipeline defines the input.

  FileSyntax syntax = FileSyntax::kReadFiles;
  const TableFunction* function = nullptr;  // Set for kFunction, whose `path` holds the call's label.
  OptionMap options;
  BatchPtr version;                  // The result of kLastVersion or kCurrentVersion.
  std::optional<std::string> share;  // In a cluster's task, the task's part of the batch.

  LinkedQuery view;
  std::vector<std::string> view_columns;

  // Returns the input's name, abbreviated as seen from `from`, or else its path.
  std::string Label(const Namespace& from) const { return name ? from.Abbreviate(*name) : path; }
};

// Says which references are read as streams.
enum class Streams { kAsWritten, kAll, kNone };

// Finds what queries read, among a pipeline's datasets and then in the catalog. Opens no table.
class Linker {
 public:
  // `pipeline` may be null.
  Linker(const Catalog& catalog, const Pipeline* pipeline, int64_t now_us)
      : catalog_(catalog), pipeline_(pipeline), now_us_(now_us) {}

  LinkedQuery Link(const sql::QueryPtr& query, const Namespace& names, Streams streams);

 private:
  Input Identify(const sql::TableReference& reference, const Namespace& names) const;
  void IdentifyFunction(Input& input) const;
  void IdentifyName(Input& input, const sql::Name& name) const;
  void LinkView(Input& input, Streams streams);

  const Catalog& catalog_;
  const Pipeline* pipeline_;
  int64_t now_us_;
  // These views are being linked, outermost first. One that the pipeline does not define has no dataset.
  std::vector<std::pair<TableName, const Dataset*>> open_views_;
  int references_ = 0;
};

// Whether `reference` is written with STREAM, or is a call of cloud_files().
bool IsWrittenAsStream(const sql::TableReference& reference);

}  // namespace lakefold
