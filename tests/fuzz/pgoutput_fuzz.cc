// Damages the messages of PostgreSQL's logical replication, and decodes the changes of their table.

#include <arrow/record_batch.h>

#include "lakefold/base/types.h"
#include "lakefold/connect/postgres/pgoutput.h"
#include "tests/fuzz/recordings.h"

namespace lakefold::fuzz {
namespace {

// The first Relation message has the table's object id.
postgres::TableDescription TableOf(const Recording& messages, bool is_bag) {
  const auto relation =
      std::ranges::find_if(messages, [](const std::string& message) { return message.starts_with('R'); });
  postgres::TableDescription table{
      .oid = static_cast<uint32_t>(postgres::Fields(std::string_view(*relation).substr(1)).Number(4)),
      .name = "public.t",
      .is_bag = is_bag};
  const arrow::FieldVector columns = {arrow::field("id", arrow::int32()),
                                      arrow::field("body", arrow::utf8()),
                                      arrow::field("price", arrow::decimal128(9, 2)),
                                      arrow::field("at", TimestampType()),
                                      arrow::field("tags", ListType(arrow::utf8())),
                                      arrow::field("bytes", arrow::binary())};
  for (const FieldPtr& column : columns) {
    const bool is_key = table.columns.empty();
    table.columns.push_back(
        {{++table.last_column, column->name()}, column->type(), is_key && !is_bag, is_key});
  }
  return table;
}

void Decode(const postgres::TableDescription& table, const Recording& messages) {
  const std::vector<postgres::ColumnIdentity> earlier = table.Identities();
  LoggedRows rows(table.Layout());
  postgres::ChangeDecoder decoder(table, earlier, rows);
  postgres::Lsn lsn = 0;
  for (const std::string_view message : messages) {
    if (message.starts_with('B')) decoder.Begin(++lsn, 0);
    if (!message.starts_with('B') && !message.starts_with('C'))
      decoder.Decode(message.front(), postgres::Fields(message.substr(1)));
  }
  // The server checks the encoding of all text that it sends, so the decoder does not.
  Require(rows.Flush()->Validate().ok(), "the decoder gives valid Arrow data");
}

}  // namespace
}  // namespace lakefold::fuzz

int main(int argc, char** argv) {
  namespace fuzz = lakefold::fuzz;
  const std::vector<fuzz::Recording> logs = fuzz::ReadRecordings();
  return fuzz::Run(argc, argv, [&](fuzz::Random& random) {
    return [&] {
      const fuzz::Recording& log = logs[random.Below(logs.size())];
      fuzz::Decode(fuzz::TableOf(log, random.OneIn(4)), Damaged(random, log));
    };
  });
}
