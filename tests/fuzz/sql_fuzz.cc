// Mutates statements, and parses and resolves them, until time is up. Anything but an Error about the text is
// a fault; a sanitizer finds the rest. Resolving works out constant expressions, so it covers functions too.
//
// Usage: sql_fuzz SEED SECONDS < statements, each ended by a zero byte

#include <fmt/core.h>
#include <sanitizer/common_interface_defs.h>

#include <chrono>
#include <iostream>
#include <random>

#include "lakefold/sql/engine.h"
#include "lakefold/sql/parse.h"

namespace lakefold::sql {
namespace {

std::string current_text;

void ShowCurrentText() { fmt::print(stderr, "The text was:\n{}\n", current_text); }

class Mutator {
 public:
  Mutator(uint64_t seed, std::vector<std::string> corpus) : random_(seed), corpus_(std::move(corpus)) {}

  std::string Next() {
    std::string text = corpus_[Below(corpus_.size())];
    for (size_t count = 1 + Below(3); count > 0; --count) {
      const auto [at, length] = Piece(text);
      text.replace(at, Below(3) == 0 ? 0 : length, Replacement(text.substr(at, length)));
    }
    return text;
  }

 private:
  size_t Below(size_t limit) { return random_() % limit; }

  // Mostly a few whole tokens.
  std::pair<size_t, size_t> Piece(const std::string& text) {
    const auto snap = [&](size_t at) {
      return std::min(Below(4) == 0 ? at : text.find_first_of(" ,()", at), text.size());
    };
    const size_t begin = std::min(snap(Below(text.size() + 1)) + Below(2), text.size());
    return {begin, snap(begin + 1 + (Below(3) == 0 ? Below(40) : 0)) - begin};
  }

  std::string Replacement(const std::string& piece) {
    constexpr const char* kEdges[] = {"",
                                      " NULL",
                                      " ''",
                                      " 0",
                                      " -1",
                                      " 2147483647",
                                      " -2147483648",
                                      " 9223372036854775807",
                                      " 1e308",
                                      " array()",
                                      " *",
                                      "${p}",
                                      "\\",
                                      "'"};
    const std::string& other = corpus_[Below(corpus_.size())];
    const auto [at, length] = Piece(other);
    const size_t choice = Below(20);
    if (choice < 10) return other.substr(at, length);
    if (choice < 18) return kEdges[Below(std::size(kEdges))];
    std::string text(1, static_cast<char>(random_()));
    for (size_t count = choice == 18 ? Below(1000) : 0; count > 0; --count) text += piece;
    return choice == 18 ? text.substr(1) : text;
  }

  std::mt19937_64 random_;
  std::vector<std::string> corpus_;
};

void Resolve(const Engine& engine, const Statement& statement) {
  static const SchemaPtr schema =
      ParseSchema(MakeSource("schema", "id INT, v STRING, seq BIGINT, s STRUCT<a: INT>, _row BIGINT"));
  const Resolver resolver = [](const TableReference& reference) {
    return Table{schema, 1, {}, reference.stream};
  };
  if (const auto* modify = std::get_if<Modify>(&statement.node))
    engine.CompileEdit(*modify, {{schema, 1}, "_row"}, resolver, {});
  if (const auto* select = std::get_if<SelectStatement>(&statement.node)) {
    TableReferences(*select->query);
    engine.Compile(select->query, resolver, {});
  }
}

int Fuzz(uint64_t seed, std::chrono::seconds duration) {
  std::vector<std::string> corpus;
  for (std::string text; std::getline(std::cin, text, '\0');) corpus.push_back(text);
  Require(!corpus.empty(), "there are statements to start from");
  Mutator mutator(seed, std::move(corpus));
  const Engine engine{Context()};
  int64_t tried = 0;
  int64_t accepted = 0;
  for (const auto end = std::chrono::steady_clock::now() + duration; std::chrono::steady_clock::now() < end;
       ++tried) {
    current_text = mutator.Next();
    try {
      Parameters parameters = {{"p", "1, ("}};
      for (const Statement& statement : ParseScript(MakeSource("fuzz", current_text), parameters))
        Resolve(engine, statement);
      ++accepted;
    } catch (...) {
      const Error error = CurrentError();
      const Span& span = error.span();
      if (error.code() != kInternal &&
          (!span.file || (span.begin <= span.end && span.end <= span.file->text.size())))
        continue;
      fmt::print(stderr, "{}\n", error.message());
      ShowCurrentText();
      return 1;
    }
  }
  fmt::print("seed {}: {} texts, {} accepted, no fault\n", seed, tried, accepted);
  return 0;
}

}  // namespace
}  // namespace lakefold::sql

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  __sanitizer_set_death_callback(lakefold::sql::ShowCurrentText);
  return lakefold::sql::Fuzz(std::stoull(argv[1]), std::chrono::seconds(std::stoll(argv[2])));
}
