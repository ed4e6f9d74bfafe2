#include <random>

#include "lakefold/base/uuid.h"
#include "lakefold/sql/functions/tables.h"
#include "lakefold/sql/parse.h"
#include "lakefold/sql/values/cast.h"
#include "lakefold/sql/values/datetime.h"

namespace lakefold::sql {
namespace {

Typed Now(Call& call, Kind kind) {
  call.program.plan().deterministic = false;
  return call.program.Cast(call.program.Constant(Kind::kTimestamp, call.program.session().now_us), kind);
}

Typed TextConstant(Call& call, const std::string& text) { return call.program.Constant(Kind::kString, text); }

Typed Random(Call& call) {
  if (!call.args.empty()) call.Refuse("a seed");
  const auto draw = [normal = call.name == "randn"](Args) -> Value {
    thread_local std::mt19937_64 generator(RandomId());
    return normal ? std::normal_distribution()(generator) : std::uniform_real_distribution()(generator);
  };
  return call.Apply(Kind::kDouble, {}, draw, {.is_volatile = true});
}

Typed InputFileName(Call& call) {
  const auto metadata = call.site.FindColumn("_metadata");
  for (size_t i = 0; metadata && metadata->type.is(Kind::kStruct) && i < metadata->type.fields().size();
       ++i) {
    if (metadata->type.fields()[i].name == "file_path") return FieldOf(*metadata, i);
  }
  return TextConstant(call, "");
}

// As in `date(x)`.
Typed CastByName(Call& call) {
  const Type type = ParseTypeOrSchema(MakeSource(call.name, call.name));
  if (!CanCast(call.type(0), type)) call.Mismatch(0, "of a type that can be cast to " + type.Name());
  return call.program.Cast(call.args[0], type);
}

const Function kSession[] = {
    {"current_timestamp now getdate", "", [](Call& c) { return Now(c, Kind::kTimestamp); }},
    {"localtimestamp", "", [](Call& c) { return Now(c, Kind::kTimestampNtz); }},
    {"current_date curdate", "", [](Call& c) { return Now(c, Kind::kDate); }},
    {"current_timezone", "", [](Call& c) { return TextConstant(c, "UTC"); }},
    {"current_catalog", "", [](Call& c) { return TextConstant(c, c.program.session().catalog); }},
    {"current_schema current_database", "",
     [](Call& c) { return TextConstant(c, c.program.session().schema); }},
    {"typeof", "any", [](Call& c) { return TextConstant(c, c.type(0).Name()); }},
    {"input_file_name", "", InputFileName},
    {"rand random randn", "any?", Random},
    {"uuid", "",
     [](Call& c) {
       return c.Apply(Kind::kString, {}, [](Args) { return Value(Uuid::Random().ToString()); },
                      {.is_volatile = true});
     }},
    {"boolean tinyint smallint int bigint float double decimal string binary date timestamp", "any",
     CastByName},
};

}  // namespace

Functions SessionFunctions() { return kSession; }

}  // namespace lakefold::sql
