#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lakefold/connect/errors.h"
#include "lakefold/query/open_input.h"
#include "lakefold/table/flow_progress.h"

namespace lakefold {

// Returns the key of a stream in a flow's progress. It has no options, so a stream goes on when they change.
std::string StreamKey(const Input& input);
// Returns a digest that tells the place of an input's changes from that of other feeds.
std::string FeedPlace(const Input& input);

// Whether a stream goes on when its key changes, as files do under a new path.
bool OutlivesItsKey(const Input& input);
// Whether a flow's only stream, which has read `former`, goes on from there when it reads `input`.
bool GoesOnAs(const SourceProgress& former, const Input& input);
// The name of a stream is this prefix, and then its index among its flow's sources.
inline constexpr std::string_view kSourcePrefix = "source ";
// A key has this prefix if a ONCE flow has read the input whole, and not as a stream.
inline constexpr std::string_view kWholeReadPrefix = "once ";
// Picks, from all names that a flow has seen, those of the stream at index `slot` of its sources.
std::vector<std::string> SeenBySlot(std::vector<std::string> names, size_t slot);

// What a flow that is going to commit tells its streams.
struct StreamOwner {
  std::vector<SourceProgress> former_sources;  // In a full refresh, these say where its streams stood before.
  // This gives StreamStart::slots for the stream at an index. It is null if nothing will be committed.
  std::function<std::shared_ptr<SlotMember>(size_t index)> slots;
  bool replaces_rows = false;  // This becomes StreamStart::replaces_rows.
  Recopy recopy = Recopy::kWhenNeeded;
  bool is_mirrored = false;
  // If this is set, the flow reads what it makes of each stream.
  std::function<std::unique_ptr<Source>(std::unique_ptr<Source>)> adapt;
};

// Tells streams that a batch is durable. Returns what went wrong, which changes nothing.
using Acknowledgement = std::function<std::vector<Error>()>;

// The files and tables that one query reads, in one pass over what has arrived. Streams move on together, a
// batch at a time; the rest are opened when first needed, and stay as they were then. References that read
// the same share their rows.
class Sources {
 public:
  using SeenNames = std::function<std::vector<std::string>()>;
  // Hears of rows as they are read, and of the share of their batch read so far. Any thread may call it.
  using Watcher = std::function<void(int64_t rows, double fraction)>;

  // `progress` and `seen` are what the flow has committed. With `follows_series`, a series of snapshots moves
  // on as a stream does.
  Sources(InputOpener& opener, const LinkedQuery& query, std::vector<SourceProgress> progress = {},
          const SeenNames& seen = {}, Watcher watcher = {}, bool follows_series = false,
          const StreamOwner& owner = {});
  ~Sources();

  // Moves each stream to its next batch, or only one that takes rows back. Returns whether any has a batch.
  bool Advance();
  // Whether Advance() would return true.
  bool HasMore();

  // Returns the rows of an input that is not a view. For a stream, they are those of the current batch.
  // With `gives_rest`, a batch that takes rows back gives the whole records that have come in their place.
  sql::QueryInput TableFor(const Input& input, bool gives_rest = false) const;
  // Returns one input for each stream.
  std::vector<const Input*> Streams() const;
  // Until the next Advance(), has a stream give `rows` in place of its batch. They need all of its columns.
  void Replace(const Input& input, std::function<Stream()> rows);
  bool IsReplaced(const Input& input) const;
  // Returns null unless the current batch takes rows back.
  const TakenBack* taken_back() const;
  // Throws kStillWritten if an input has changed while its rows were read.
  void CheckUnchanged() const;
  // Describes the decoded changes that an input has.
  FeedFacts FeedOf(const Input& input) const;

  // Returns the input's current batch, or null if it has none.
  const SourceBatch* BatchOf(const Input& input) const;
  // Names a stream for as long as the flow reads it.
  std::string StreamName(const Input& input) const;

  // If there is no stream, has progress() and Seen() tell of the other inputs, so that a full refresh can
  // look for them again.
  void RememberWholeReads();

  // These two return the positions and the newly seen names to commit with the current batch.
  const std::vector<SourceProgress>& progress() const { return progress_; }
  std::vector<std::string> Seen() const;
  int64_t NewFiles() const;
  // Returns the way to tell the streams that the current batch is durable. It may outlive this object.
  Acknowledgement Acknowledger() const;
  // Returns the current batch of a series of snapshots, which has a snapshot's version.
  const SourceBatch& SeriesBatch() const;

  // Returns a text that changes whenever the rows of the inputs that are not streams may have changed.
  std::string Fingerprint() const;
  // Returns such a text for each input, by IndexOf(). A stream's text changes only with its columns.
  std::vector<std::string> Versions() const;
  size_t IndexOf(const Input& input) const;
  // Returns the Delta table that an input reads whole, or null.
  const delta::Snapshot* WholeTable(const Input& input) const;
  // Returns the warnings of the sources, and those about the rows read from the current batch.
  std::vector<Error> Warnings() const;
  // Returns only the warnings that say why input has been left unread.
  std::vector<Error> ReasonsToWait() const;
  // Throws kStillWritten if input has been left unread. Call it for a result that needs all of its input.
  void RefuseIfShort() const;

 private:
  struct Reading;

  void AssignSlots();
  Reading& Opened(Reading& reading) const;

  InputOpener& opener_;
  std::vector<std::unique_ptr<Reading>> readings_;
  std::map<const Input*, Reading*> by_input_;
  std::vector<SourceProgress> progress_;
  Watcher watcher_;
};

}  // namespace lakefold
