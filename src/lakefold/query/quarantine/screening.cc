#include "lakefold/query/quarantine/screening.h"

#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/record_batch.h>
#include <arrow/scalar.h>
#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "lakefold/base/text.h"
#include "lakefold/base/types.h"
#include "lakefold/catalog/credentials.h"
#include "lakefold/formats/errors.h"
#include "lakefold/formats/tally.h"
#include "lakefold/query/quarantine/event_places.h"
#include "lakefold/sql/values/errors.h"
#include "lakefold/table/errors.h"
#include "lakefold/table/quarantine.h"

namespace lakefold {

bool MayBeFaultOfEvent(const Error& error) {
  const std::array codes{kNullSequence,      kNullSystemSequence,    kNotNullViolation,
                         kValueDoesNotFit,   sql::kCastInvalidInput, sql::kArithmeticOverflow,
                         sql::kDivideByZero, sql::kInvalidArgument,  sql::kUserRaised};
  return std::ranges::count(codes, error.code()) > 0;
}

// Screens one batch of rows of one stream. Their last column has their places.
class Screening::StreamScreen {
 public:
  StreamScreen(Screening& screening, const Input& input, BatchPtr rows)
      : screening_(screening), input_(input), rows_(std::move(rows)) {
    Rows all(rows_->num_rows());
    std::iota(all.begin(), all.end(), 0);
    Sift(all);
  }

  BatchPtr SoundRows() const {
    Rows sound;
    for (int32_t row = 0; row < rows_->num_rows(); ++row) {
      if (!faults_.contains(row)) sound.push_back(row);
    }
    return Take(rows_, sound);
  }

  // Returns the bad rows with the columns of a file of the quarantine.
  BatchPtr BadRows(const SchemaPtr& schema) const {
    Rows bad;
    arrow::StringBuilder codes;
    arrow::StringBuilder reasons;
    for (const auto& [row, fault] : faults_) {
      bad.push_back(row);
      Check(codes.Append(fault->code().name));
      Check(reasons.Append(fault->message()));
    }
    arrow::ArrayVector columns = Take(rows_, bad)->columns();
    columns.insert(columns.end() - 1, {Unwrap(codes.Finish()), Unwrap(reasons.Finish())});
    const arrow::TimestampScalar now(screening_.context_.now_us(), TimestampType());
    columns.push_back(Unwrap(arrow::MakeArrayFromScalar(now, std::ssize(bad))));
    return arrow::RecordBatch::Make(schema, std::ssize(bad), columns);
  }

 private:
  using Rows = std::vector<int32_t>;

  TrialResult Try(std::span<const int32_t> rows) const try {
    screening_.sources_.Replace(input_,
                                [some = Take(rows_, rows)] { return StreamOf(some->schema(), {some}); });
    return screening_.trial_();
  } catch (const Error& error) {
    if (!MayBeFaultOfEvent(error)) throw;
    return {.fault = error};
  }

  void Sift(std::span<const int32_t> rows) {
    if (rows.empty()) return;
    const TrialResult result = Try(rows);
    if (!result.fault || SiftByResult(rows, result)) return;
    if (rows.size() > 1) {
      Sift(rows.first(rows.size() / 2));
      return Sift(rows.subspan(rows.size() / 2));
    }
    Condemn(rows, *result.fault);
    if (++screening_.searched_events_ > kMostSearchedEvents) {
      throw result.fault->Note(
          fmt::format("over {} events of this batch fail, which is too many to set aside",
                      WithCommas(kMostSearchedEvents)));
    }
  }

  // If the flow gives as many rows as it gets, each is probably made from the one at its position. A second
  // trial makes sure of that. Returns false if the result does not help.
  bool SiftByResult(std::span<const int32_t> rows, const TrialResult& result) {
    if (result.faulty_rows.empty() || result.rows != std::ssize(rows)) return false;
    Rows suspects;
    for (const int32_t position : result.faulty_rows) suspects.push_back(rows[position]);
    const TrialResult alone = Try(suspects);
    if (alone.rows != std::ssize(suspects) || alone.faulty_rows.size() != suspects.size()) return false;
    Condemn(suspects, *alone.fault);
    Rows others;
    std::ranges::set_difference(rows, suspects, std::back_inserter(others));
    Sift(others);
    return true;
  }

  void Condemn(std::span<const int32_t> rows, const Error& fault) {
    const Error shown = WithoutCredentials(fault);
    const auto kept = std::make_shared<const Error>(shown.code(), shown.message());
    for (const int32_t row : rows) faults_.emplace(row, kept);
  }

  Screening& screening_;
  const Input& input_;
  const BatchPtr rows_;
  std::map<int32_t, std::shared_ptr<const Error>> faults_;
};

Screening::Screening(const Context& context, Sources& sources, std::string folder, RetainedFiles stored,
                     std::function<TrialResult()> trial)
    : context_(context),
      sources_(sources),
      folder_(context, std::move(folder)),
      stored_(std::move(stored)),
      trial_(std::move(trial)),
      room_(std::make_shared<ShelfRoom>(context)) {}

void Screening::ScreenBatch() {
  Screen([&](const Input& input, const SchemaPtr& schema) {
    std::vector<int> all(schema->num_fields() - 1);
    std::iota(all.begin(), all.end(), 0);
    return WithPlaces(sources_.TableFor(input).open(all), schema, input.Label(input.names));
  });
}

void Screening::ScreenStored() {
  Screen([&](const Input& input, const SchemaPtr& schema) {
    const auto files = stored_.extract(sources_.StreamName(input));
    return files ? folder_.Read(files.mapped(), schema) : StreamOf(schema, {});
  });
}

// While one stream is screened, the others give no rows. A fault that needs no row is not an event's.
void Screening::Screen(const std::function<Stream(const Input&, const SchemaPtr&)>& open_with_places) {
  const std::vector<const Input*> inputs = sources_.Streams();
  const auto silence = [&](const Input& input) {
    sources_.Replace(input, [schema = sources_.TableFor(input).schema] { return StreamOf(schema, {}); });
  };
  std::vector<Stream> streams;
  for (const Input* input : inputs) {
    arrow::FieldVector fields = sources_.TableFor(*input).schema->fields();
    fields.push_back(arrow::field(std::string(kQuarantinePlaceColumn), arrow::utf8()));
    streams.push_back(open_with_places(*input, arrow::schema(fields)));
    silence(*input);
  }
  if (const TrialResult empty = trial_(); empty.fault) throw Error(*empty.fault);

  std::vector<std::shared_ptr<Shelf>> sound;
  for (size_t number = 0; number < inputs.size(); ++number) {
    const Stream& rows = streams[number];
    arrow::FieldVector fields = rows.schema->fields();
    fields.pop_back();
    std::ranges::move(QuarantineNoteFields(), std::back_inserter(fields));
    const SchemaPtr bad_schema = arrow::schema(fields);
    sound.push_back(std::make_shared<Shelf>(room_, rows.schema));
    while (const BatchPtr batch = rows.next()) {
      const StreamScreen screen(*this, *inputs[number], batch);
      sound.back()->Put(screen.SoundRows());
      const BatchPtr bad = screen.BadRows(bad_schema);
      if (bad->num_rows() == 0) continue;
      bad_events_ += bad->num_rows();
      std::shared_ptr<Shelf>& shelf = bad_[sources_.StreamName(*inputs[number])];
      if (!shelf) shelf = std::make_shared<Shelf>(room_, bad_schema);
      shelf->Put(bad);
    }
    silence(*inputs[number]);
  }
  for (size_t number = 0; number < inputs.size(); ++number)
    sources_.Replace(*inputs[number], [shelf = sound[number]] { return Shelf::Rows(shelf); });
}

// Files are merged only if their columns agree, so that no event's value is converted.
RetainedFiles Screening::Record(PreparedWrite& write) {
  RetainedFiles files = stored_;
  for (const auto& [stream, shelf] : bad_) {
    StateFolder::Files& names = files[stream];
    names.push_back(folder_.Write(Shelf::Rows(shelf)));
    StateFolder::Files kept = names;
    const StateFolder::Files due = folder_.TakeDueForMerge(kept);
    const SchemaPtr schema = folder_.SchemaOf({names.back()});
    if (due.empty() || !std::ranges::all_of(due, [&](const std::string& name) {
          return folder_.SchemaOf({name})->Equals(schema);
        }))
      continue;
    kept.push_back(folder_.Write(folder_.Read(due, schema)));
    names = std::move(kept);
  }
  folder_.HandOver(files, write);
  return files;
}

}  // namespace lakefold
