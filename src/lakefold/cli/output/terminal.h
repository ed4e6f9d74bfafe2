#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace lakefold::cli {

inline bool IsContinuationByte(char byte) { return (byte & 0xC0) == 0x80; }

// Returns the number of UTF-8 characters.
size_t DisplayWidth(std::string_view text);

// Escapes control characters, so that data can neither break a line, reorder it nor command the terminal.
// A byte that is not part of a UTF-8 character becomes U+FFFD.
std::string Printable(std::string_view text);

// These write to standard output and flush, or throw kIoError. WriteResult() escapes like Printable(), but
// for line feeds and tabs, and leaves the meaning of JSON as it is. WriteData() escapes only for a terminal.
void WriteResult(std::string_view text);
void WriteData(std::string_view text);
bool ResultsGoToTerminal();

// Writes to standard error, as far as possible, and escapes like WriteResult().
void WriteMessage(std::string_view text);
// Puts `text` in place of the unfinished last line of the messages.
void RedrawMessageLine(std::string_view text);

// Makes WriteMessage() write to an open file in place of standard error, for a program to read. Standard
// error then has only what child processes print. Call this before any thread starts. Throws kIoError.
void SendMessagesToProgram(int descriptor);
bool MessagesGoToProgram();

// The form of a run's output. In a *log*, each line has its time, and a line that cannot be written is
// dropped.
enum class LogForm { kNone, kText, kJson };
// Call this before any thread starts.
void SetLogForm(LogForm form);
LogForm CurrentLogForm();
// Writes a time as in "2026-01-31T08:00:00.250Z".
std::string LogTime(int64_t time_us);

// Whether messages go to a terminal that can redraw a line.
bool MessagesGoToTerminal();

}  // namespace lakefold::cli
