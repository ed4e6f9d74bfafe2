#include "lakefold/connect/reader.h"

#include <algorithm>
#include <utility>

namespace lakefold {

Reader::Answered Reader::Ask(const std::string& question,
                             const std::function<std::shared_ptr<void>()>& make) {
  std::unique_lock lock(mutex_);
  if (const auto known = answers_.find(question); known != answers_.end()) return known->second;
  std::packaged_task<std::shared_ptr<void>()> answer(make);
  Answered answered = answers_[question] = answer.get_future().share();
  lock.unlock();
  answer();
  return answered;
}

std::shared_ptr<void> Reader::AskOfVersion(const std::string& question, const std::string& version,
                                           const std::function<std::shared_ptr<void>()>& make) {
  std::unique_lock lock(mutex_);
  if (const LastingAnswer& known = lasting_answers_[question]; known.answer && known.version == version)
    return known.answer;
  lock.unlock();
  std::shared_ptr<void> answer = make();
  lock.lock();
  lasting_answers_[question] = {version, answer};
  return answer;
}

bool Reader::EndCut() {
  // Dropping an answer may wait for threads that are reading ahead, and those may still ask a question.
  for (bool is_empty = false; !is_empty;) {
    std::unique_lock lock(mutex_);
    const std::unordered_map<std::string, Answered> dropped = std::exchange(answers_, {});
    lock.unlock();
    is_empty = dropped.empty();
  }
  return !has_overshot_.exchange(false);
}

Reader* IfRowsAreShared(Reader* reader, const OptionMap& options) {
  const bool has_twin = reader != nullptr && std::ranges::count(reader->subscribers(), options) > 1;
  return has_twin && !reader->room()->is_full() ? reader : nullptr;
}

struct SharedRows::State {
  State(const Reader& reader, const Stream& rows) : source(rows), shelf(reader.room(), rows.schema) {}

  BatchPtr Get(size_t number) {
    if (BatchPtr kept = shelf.Get(number)) return kept;
    const std::lock_guard lock(mutex);
    if (BatchPtr kept = shelf.Get(number)) return kept;
    if (failure) std::rethrow_exception(failure);
    try {
      BatchPtr batch = source.next();
      if (batch) shelf.Put(batch);
      return batch;
    } catch (...) {
      failure = std::current_exception();
      throw;
    }
  }

  const Stream source;
  Shelf shelf;
  std::mutex mutex;  // Whoever pulls from `source` holds this.
  std::exception_ptr failure;
};

SharedRows::SharedRows(const Reader& reader, const Stream& rows)
    : state_(std::make_shared<State>(reader, rows)) {}

Stream SharedRows::Read() const {
  return {state_->source.schema, [state = state_, next = size_t{0}]() mutable {
            BatchPtr batch = state->Get(next);
            next += batch ? 1 : 0;
            return batch;
          }};
}

}  // namespace lakefold
