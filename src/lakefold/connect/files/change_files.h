#pragma once

#include <span>
#include <string>

#include "lakefold/connect/files/file_batch.h"

namespace lakefold {

// Returns the format in which a file of change events has its records.
const FileFormat& RecordFormatOf(const EventDecoder& feed, Storage& storage, const InputFile& file);

struct ChangeFiles {
  std::span<const InputFile> unread;
  std::span<const InputFile> read;  // These are looked at only if EventDecoder::needs_recall().
};

// Has `options.feed` survey files of change events, and returns how to read them. The result's options hold
// the feed with what it has learnt. `state` is what it knew before, or null. With a reader, the files are
// parsed once for the streams of all their tables.
FileTable SurveyChangeFiles(const Context& context, FileReadOptions options, const nlohmann::json& state,
                            const std::string& path, const ChangeFiles& files, Reader* reader = nullptr);

// Adds the pieces that decode one file of change events. `task.options` must hold `feed`, to keep it alive.
void AddChangePieces(const EventDecoder& feed, const FileTask& task, Reader* reader,
                     std::vector<Piece>& pieces);

}  // namespace lakefold
