#pragma once

#include <string>
#include <string_view>

#include "lakefold/connect/errors.h"
#include "lakefold/connect/odbc/functions.h"

#undef BOOL  // unixODBC's macro would replace the name of an Arrow type.

// ODBC's wide calls are used throughout, as the narrow ones lose whatever the client's locale cannot spell.
namespace lakefold::odbc {

// Owns an ODBC environment, connection or statement. It must not outlive its parent.
class Handle {
 public:
  Handle(SQLSMALLINT type, SQLHANDLE parent);
  ~Handle() { SQLFreeHandle(type_, handle_); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;

  SQLHANDLE get() const { return handle_; }

  // Throws the driver's own words if a call on this handle failed: kIoError if another try may succeed, and
  // otherwise kDatabaseError. Returns false if the call had no data.
  bool Check(SQLRETURN result) const;

 private:
  const SQLSMALLINT type_;
  SQLHANDLE handle_ = nullptr;
};

std::u16string ToUtf16(std::string_view text);
// Throws kInvalidData for half of a surrogate pair.
void ToUtf8(std::u16string_view text, std::string& utf8);
std::string ToUtf8(std::u16string_view text);

inline SQLWCHAR* Wide(std::u16string& text) { return reinterpret_cast<SQLWCHAR*>(text.data()); }

// ODBC passes a number where it declares a pointer.
inline SQLPOINTER AsAttribute(SQLULEN number) {
  return reinterpret_cast<SQLPOINTER>(number);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace lakefold::odbc
