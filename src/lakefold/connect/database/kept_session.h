#pragma once

#include <optional>
#include <utility>

#include "lakefold/base/error.h"

namespace lakefold {

// Keeps a connection between the uses of it. After a fault it starts a new one.
template <typename Session, typename Place>
class KeptSession {
 public:
  explicit KeptSession(Place place) : place_(std::move(place)) {}

  // A kept connection may have been lost in the meantime, so `work` is tried once more if that is how it
  // fails.
  template <typename Work>
  auto Use(const Work& work) {
    for (bool is_kept = session_.has_value();; is_kept = false) {
      try {
        return work(session_ ? *session_ : session_.emplace(place_));
      } catch (const Error& error) {
        session_.reset();
        if (!is_kept || error.code() != kIoError) throw;
      }
    }
  }

 private:
  const Place place_;
  std::optional<Session> session_;
};

}  // namespace lakefold
