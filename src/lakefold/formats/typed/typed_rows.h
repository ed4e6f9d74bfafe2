#pragma once

#include "lakefold/formats/format.h"

// These functions serve the formats whose files have types of their own.
namespace lakefold {

// Returns the type that both types widen to. Where there is none, the first type decides.
TypePtr MergeTyped(const TypePtr& a, const TypePtr& b);

// Converts rows whose types do not fit the task's columns. They take the way of JSON, a row at a time, and so
// are converted and rescued by the same rules. `first_row` counts the file's rows before them.
Stream ConvertedRows(const FileTask& task, Stream rows, int64_t first_row);

// Notes the columns that only the task or only the file has, as a given schema may have a misspelling.
void NoteUnmatchedColumns(const FileTask& task, const arrow::Schema& stored, int64_t rows);

// Returns all rows of a file as the task needs them: as they are if their types fit, and else converted.
Stream FittedRows(const FileTask& task, const Stream& file);

}  // namespace lakefold
