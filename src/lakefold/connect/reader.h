#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "lakefold/base/io/shelf.h"
#include "lakefold/formats/option_reader.h"

namespace lakefold {

// Serves all streams of a run that read one folder, one set of topics or one database, so that they read it
// once and up to one place. What they read up to that place is a *cut*.
//
// Each stream still has its own Source and position. Before a source looks at the world, for example to list
// the folder or to decode a file, it asks the reader with Once(). The first to ask does the work, and the
// others get its result. Streams that stand at different positions simply ask different questions.
//
// Safe to use from several threads.
class Reader {
 public:
  // A function's argument is among the options of its stream under this name.
  static constexpr const char* kArgument = "(argument)";

  // `subscribers` has the options of every stream that will use this reader.
  Reader(std::vector<OptionMap> subscribers, std::shared_ptr<ShelfRoom> room)
      : subscribers_(std::move(subscribers)), room_(std::move(room)) {}

  const std::vector<OptionMap>& subscribers() const { return subscribers_; }
  const std::shared_ptr<ShelfRoom>& room() const { return room_; }

  // Calls `make` for the first caller who asks `question` in the current cut. Every caller gets the result of
  // that one call, or its exception, and waits for it if need be.
  template <typename Make, typename Answer = std::invoke_result_t<Make>>
  std::shared_ptr<Answer> Once(const std::string& question, const Make& make) {
    return std::static_pointer_cast<Answer>(
        Ask(question, [&] { return std::make_shared<Answer>(make()); }).get());
  }

  // Works like Once(), but returns nothing and does not wait if another thread is already answering. This
  // lets threads that need the same answers divide the work.
  template <typename Make, typename Answer = std::invoke_result_t<Make>>
  void Offer(const std::string& question, const Make& make) {
    Ask(question, [&] { return std::make_shared<Answer>(make()); });
  }

  // Returns the result of `make`, which is called only if the last answer to `question` was for another
  // `version`. Unlike other answers, it outlasts the cut.
  template <typename Make, typename Answer = std::invoke_result_t<Make>>
  std::shared_ptr<const Answer> WhileUnchanged(const std::string& question, const std::string& version,
                                               const Make& make) {
    return std::static_pointer_cast<const Answer>(
        AskOfVersion(question, version, [&] { return std::make_shared<Answer>(make()); }));
  }

  // Records that a stream had to read past the end of this cut, as a new copy of a database's table must.
  void NoteOvershoot() { has_overshot_ = true; }

  // While this holds, the streams read on to one place after an overshoot, and put off any copy that can
  // wait.
  bool is_catching_up() const { return is_catching_up_; }
  void set_catching_up(bool is_catching_up) { is_catching_up_ = is_catching_up; }

  // Forgets all answers, so that the next cut reads what has arrived since. Returns false if a stream has
  // overshot, so that the streams do not stand at one place.
  bool EndCut();

 private:
  using Answered = std::shared_future<std::shared_ptr<void>>;
  struct LastingAnswer {
    std::string version;
    std::shared_ptr<void> answer;
  };

  Answered Ask(const std::string& question, const std::function<std::shared_ptr<void>()>& make);
  std::shared_ptr<void> AskOfVersion(const std::string& question, const std::string& version,
                                     const std::function<std::shared_ptr<void>()>& make);

  const std::vector<OptionMap> subscribers_;
  const std::shared_ptr<ShelfRoom> room_;
  std::mutex mutex_;
  std::unordered_map<std::string, Answered> answers_;
  std::unordered_map<std::string, LastingAnswer> lasting_answers_;
  std::atomic<bool> has_overshot_ = false;
  std::atomic<bool> is_catching_up_ = false;
};

// Returns a copy of the answer of `reader->Once()`. If `reader` is null, it simply calls `make`.
template <typename Make>
auto OncePerCut(Reader* reader, const std::string& question, const Make& make) {
  return reader == nullptr ? make() : *reader->Once(question, make);
}

// Returns `reader` if another of its streams has exactly these options, and so would decode the same rows,
// and there is room to keep those rows. Otherwise returns null.
Reader* IfRowsAreShared(Reader* reader, const OptionMap& options);

// Reads a stream's rows once, as they are first pulled, and keeps them for any number of other streams.
class SharedRows {
 public:
  SharedRows(const Reader& reader, const Stream& rows);

  // Returns a stream from the first row on. If the source fails, every stream fails at the same place.
  Stream Read() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace lakefold
