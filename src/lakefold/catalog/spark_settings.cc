#include "lakefold/catalog/spark_settings.h"

#include <fmt/core.h>

#include <array>

#include "lakefold/base/text.h"
#include "lakefold/catalog/errors.h"
#include "lakefold/sql/values/regex.h"

namespace lakefold {
namespace {

constexpr std::string_view kAnsiSetting = "spark.sql.ansi.enabled";

// A setting for which lakefold has only one behaviour.
struct FixedSetting {
  std::string_view keys;   // A regular expression for what follows `spark.sql.`.
  std::string_view value;  // The value that describes lakefold.
  std::string_view alike;  // A regular expression for other values that give the same rows.
  std::string_view help;
};

constexpr auto kFixedSettings = std::to_array<FixedSetting>({
    {R"(session\.timeZone)", "UTC",
     R"(Z|(Etc/)?(UTC|UCT|UT|GMT0?|Universal|Zulu|Greenwich)|((Etc/)?GMT|UTC|UT)?[-+]0+(:00)*)",
     "remove it, and name the zone where it matters, as in to_date(from_utc_timestamp(t, 'Europe/Oslo'))"},

    {R"(legacy\.timeParserPolicy)", "CORRECTED", "EXCEPTION",
     "remove it, and give patterns that match the whole text"},
    {R"(storeAssignmentPolicy)", "ANSI", "STRICT"},
    {R"(timestampType)", "TIMESTAMP_LTZ"},
    {R"(legacy\.ctePrecedencePolicy)", "CORRECTED", "EXCEPTION"},
    {R"((legacy\.)?parquet\.(datetime|int96)RebaseModeInRead)", "CORRECTED", "EXCEPTION"},
    {R"(decimalOperations\.allowPrecisionLoss|(groupBy|orderBy)Ordinal|jsonGenerator\.ignoreNullFields|)"
     R"(parquet\.(int96AsTimestamp|inferTimestampNTZ\.enabled)|sources\.partitionColumnTypeInference\.enabled)",
     "true"},
    {R"(caseSensitive|ansi\.doubleQuotedIdentifiers|parser\.(escapedStringLiterals|quotedRegexColumnNames)|)"
     R"(function\.(concatBinaryAsString|eltOutputAsString)|preserveCharVarcharTypeInfo|)"
     R"(parquet\.(binaryAsString|int96TimestampConversion)|)"
     R"(legacy\.(castComplexTypesToString\.enabled|exponentLiteralAsDecimal\.enabled|interval\.enabled|)"
     R"(setopsPrecedence\.enabled|statisticalAggregate|)"
     R"(typeCoercion\.datetimeToString\.enabled|negativeIndexInArrayInsert|nullInEmptyListBehavior|)"
     R"(nullValueWrittenAsQuotedEmptyStringCsv|integerGroupingId|parquet\.nanosAsLong|)"
     R"(createEmptyCollectionUsingStringType|lpadRpadAlwaysReturnString|parser\.havingWithoutGroupByAsWhere))",
     "false"},
});

bool MatchesWhole(std::string_view pattern, std::string_view text) {
  return !pattern.empty() && sql::Regex(fmt::format(R"((?i)\A(?:{})\z)", pattern)).Matches(text);
}

}  // namespace

void CheckSparkSetting(const std::string& key, const std::string& value, const Span& span) {
  constexpr std::string_view kPrefix = "spark.sql.";
  const std::string name = ToLower(Trim(key));
  if (!name.starts_with(kPrefix)) return;
  if (name == kAnsiSetting && !MatchesWhole("true|false", Trim(value)))
    throw Error(kUnsupportedSetting, fmt::format("{} must be true or false, not '{}'", key, value)).At(span);
  for (const FixedSetting& fixed : kFixedSettings) {
    if (!MatchesWhole(fixed.keys, name.substr(kPrefix.size()))) continue;
    if (EqualsIgnoreCase(Trim(value), fixed.value) || MatchesWhole(fixed.alike, Trim(value))) return;
    throw Error(kUnsupportedSetting,
                fmt::format("{} is always {} in lakefold, and '{}' would give other results", key,
                            fixed.value, value))
        .At(span)
        .Help(std::string(fixed.help.empty() ? "remove it, and write the queries so that they do not need it"
                                             : fixed.help));
  }
}

bool IsAnsi(const std::map<std::string, std::string>& settings, bool otherwise) {
  for (const auto& [key, value] : settings) {
    if (EqualsIgnoreCase(Trim(key), kAnsiSetting)) otherwise = EqualsIgnoreCase(Trim(value), "true");
  }
  return otherwise;
}

}  // namespace lakefold
