// from_avro() decodes a whole batch of values at once, and so is called as a user's function is.

#include <arrow/api.h>
#include <fmt/core.h>

#include <map>

#include "lakefold/base/avro/arrays.h"
#include "lakefold/base/avro/registry.h"
#include "lakefold/base/text.h"
#include "lakefold/sql/functions/tables.h"
#include "lakefold/sql/functions/user_function.h"
#include "lakefold/sql/values/avro_writer.h"
#include "lakefold/sql/values/errors.h"
#include "lakefold/sql/values/strings.h"

namespace lakefold::sql {
namespace {

struct AvroReading {
  avro::SchemaHandle writer;  // It is null if each value names its own schema in `registry`.
  avro::SchemaHandle reader;
  std::shared_ptr<avro::Registry> registry;
  bool is_permissive = false;
};

class AvroValues {
 public:
  explicit AvroValues(const AvroReading& reading)
      : reading_(reading), builder_(Unwrap(arrow::MakeBuilder(avro::ArrowTypeOf(reading.reader->root())))) {}

  ArrayPtr Decode(const arrow::BinaryArray& values) && {
    for (const std::optional<std::string_view> bytes : values)
      bytes ? Append(*bytes) : Check(builder_->AppendNull());
    return Unwrap(builder_->Finish());
  }

 private:
  // A malformed value would leave half a row in the builder, so a permissive reading checks it first.
  void Append(std::string_view bytes) {
    const avro::Schema* writer = nullptr;
    try {
      writer = &WriterOf(bytes);
      if (reading_.is_permissive) {
        avro::DatumCursor trial(bytes);
        trial.Skip(writer->root());
        trial.CheckEnd();
      }
    } catch (const Error& error) {
      if (!reading_.is_permissive || error.code() != avro::kMalformedAvro) throw;
      return AppendNullFields();
    }
    avro::Appender& append = appenders_[writer];
    if (!append) append = avro::AppenderFor(writer->root(), reading_.reader->root());
    avro::DatumCursor cursor(bytes);
    append(cursor, *builder_);
    cursor.CheckEnd();
  }

  // Takes any framing off `bytes`.
  const avro::Schema& WriterOf(std::string_view& bytes) const {
    if (reading_.writer) return *reading_.writer;
    const std::optional<avro::Framed> framed = avro::Framed::Of(bytes);
    if (!framed) avro::DatumCursor::Fail("does not start with the id of a schema");
    bytes = framed->datum;
    return *reading_.registry->WriterSchema(framed->header);
  }

  void AppendNullFields() {
    if (builder_->type()->id() != arrow::Type::STRUCT) return Check(builder_->AppendNull());
    Check(static_cast<arrow::StructBuilder&>(*builder_).Append());
    for (int child = 0; child < builder_->num_children(); ++child)
      Check(builder_->child(child)->AppendNull());
  }

  const AvroReading& reading_;
  const std::unique_ptr<arrow::ArrayBuilder> builder_;
  std::map<const avro::Schema*, avro::Appender> appenders_;
};

AvroReading ReadingOf(const Call& call) {
  std::map<std::string, std::string> options;
  for (const Value& entry :
       call.args.size() > 2 && !call.args[2].is_null() ? call.Constant(2).items() : Args())
    options[ToLower(entry.items()[0].text())] = entry.items()[1].text();
  const auto take = [&](std::string_view name) {
    auto option = options.extract(ToLower(name));
    return option ? std::optional(std::move(option.mapped())) : std::nullopt;
  };

  AvroReading reading{.registry = avro::Registry::FromOptions(take)};
  const std::string mode = ToUpper(take("mode").value_or("FAILFAST"));
  if (mode != "FAILFAST" && mode != "PERMISSIVE")
    BadArgument("the mode of from_avro must be FAILFAST or PERMISSIVE");
  reading.is_permissive = mode == "PERMISSIVE";
  const avro::SchemaHandle given =
      call.args[1].is_null() ? nullptr : avro::Schema::Parse(call.Constant(1).text());
  const std::optional<std::string> evolved = take("avroSchema");
  const std::optional<std::string> subject = take("schemaRegistrySubject");
  if (!options.empty()) call.Refuse(fmt::format("the option {}", options.begin()->first));
  if (!given && !(reading.registry && subject))
    BadArgument("from_avro needs a schema, or the options schemaRegistryAddress and schemaRegistrySubject");
  if (!reading.registry) reading.writer = given;
  reading.reader = evolved ? avro::Schema::Parse(*evolved)
                   : given ? given
                           : reading.registry->LatestSchema(*subject);
  return reading;
}

Typed FromAvro(Call& call) {
  const auto reading = std::make_shared<const AvroReading>(ReadingOf(call));
  const auto decode = [reading](const BatchPtr& arguments) {
    try {
      return AvroValues(*reading).Decode(static_cast<const arrow::BinaryArray&>(*arguments->column(0)));
    } catch (const Error& error) {
      if (error.code() != avro::kMalformedAvro || reading->registry) throw;
      throw error.Help("if the values start with the id of a schema, give the option schemaRegistryAddress");
    }
  };
  const UserFunction function{call.name, avro::ArrowTypeOf(reading->reader->root()), decode};
  return call.program.CallOnBatches(Join(SqlOf(call.args)), std::make_shared<const UserFunction>(function),
                                    call.span, {call.args[0]});
}

// Spark would derive a schema from which columns may be NULL, and here all may.
Typed ToAvro(Call& call) {
  if (call.args.size() < 2) call.Refuse("no schema");
  return call.Apply(Kind::kBinary, {call.args[0]},
                    [type = call.type(0), schema = avro::Schema::Parse(call.Constant(1).text())](Args args) {
                      std::string bytes;
                      AppendAvro(args[0], type, schema->root(), bytes);
                      return Value(std::move(bytes));
                    });
}

const Function kAvro[] = {
    {"from_avro", "binary!, string, map?", FromAvro},
    {"to_avro", "any, string?", ToAvro},
};

}  // namespace

Functions AvroFunctions() { return kAvro; }

}  // namespace lakefold::sql
