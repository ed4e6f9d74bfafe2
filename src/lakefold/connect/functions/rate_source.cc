#include "lakefold/connect/functions/rate_source.h"

#include <arrow/builder.h>
#include <arrow/record_batch.h>

#include "lakefold/base/types.h"

namespace lakefold {
namespace {

constexpr const char* kRateKind = "rate";
constexpr int64_t kUsPerRateSecond = 1'000'000;
constexpr int64_t kMostRowsPerSecond = 1'000'000;

SchemaPtr RateSchema() { return arrow::schema({{"timestamp", TimestampType()}, {"value", arrow::int64()}}); }

// A Tick is a whole second of the stream, and the value of its first row.
struct Tick {
  int64_t time_us = 0;
  int64_t value = 0;
};

Stream RowsBetween(Tick from, int64_t end_value, int64_t rows_per_second) {
  return {RateSchema(), [=, value = from.value]() mutable -> BatchPtr {
            constexpr int64_t kRowsAtOnce = 64 << 10;
            arrow::TimestampBuilder times(TimestampType(), arrow::default_memory_pool());
            arrow::Int64Builder values;
            for (; value < end_value && values.length() < kRowsAtOnce; ++value) {
              const int64_t elapsed_ms = (value - from.value) * 1'000 / rows_per_second;
              Check(times.Append(from.time_us + elapsed_ms * 1'000));
              Check(values.Append(value));
            }
            const int64_t rows = values.length();
            if (rows == 0) return nullptr;
            return arrow::RecordBatch::Make(RateSchema(), rows,
                                            {Unwrap(times.Finish()), Unwrap(values.Finish())});
          }};
}

class RateSource final : public Source {
 public:
  RateSource(int64_t now_us, const FunctionCall& call, const std::optional<Position>& position) {
    OptionReader options(call.options);
    const int64_t rate = options.Integer("rowsPerSecond", 1).value_or(1);
    if (rate > kMostRowsPerSecond)
      throw InvalidOption("rowsPerSecond", "at most a million", std::to_string(rate));
    if (const std::optional<std::string> ramp = options.Text("rampUpTime"))
      throw InvalidOption("rampUpTime", "left out", *ramp);
    options.Text("numPartitions");
    warnings_ = options.Warnings();

    Tick from{now_us - now_us % 1'000};
    if (position) from = {ValueOf(*position, kRateKind).at("time_us"), position->value.at("value")};
    const int64_t seconds = std::max<int64_t>(now_us - from.time_us, 0) / kUsPerRateSecond;
    const Tick end{from.time_us + seconds * kUsPerRateSecond, from.value + seconds * rate};
    if (position && seconds == 0) return;
    batch_ = BatchOfRows([=] { return RowsBetween(from, end.value, rate); },
                         {.kind = kRateKind, .value = {{"time_us", end.time_us}, {"value", end.value}}});
  }

  SchemaPtr schema() const override { return RateSchema(); }
  SchemaPtr hidden_schema() const override { return arrow::schema(arrow::FieldVector()); }
  std::vector<std::string> warnings() const override { return warnings_; }
  std::optional<SourceBatch> Next() override { return std::exchange(batch_, std::nullopt); }

 private:
  std::vector<std::string> warnings_;
  std::optional<SourceBatch> batch_;
};

}  // namespace

std::unique_ptr<Source> OpenRate(const Context& context, const FunctionCall& call,
                                 const std::optional<StreamStart>& start) {
  return std::make_unique<RateSource>(context.now_us(), call, start ? start->position : std::nullopt);
}

}  // namespace lakefold
