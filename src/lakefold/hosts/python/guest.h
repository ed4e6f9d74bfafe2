#pragma once

#include <map>
#include <optional>
#include <string>

#include "lakefold/hosts/python/channel.h"
#include "lakefold/hosts/python/places.h"
#include "lakefold/hosts/python/preview.h"

namespace lakefold::python {

// The Python process that runs a project's Python files, and the answers to what it asks. Its end is
// python/lakefold/guest. What the files declare arrives as SQL statements.
class Guest final : public PythonHost {
 public:
  // `definitions` are those of the SQL files. All other arguments must outlive the guest.
  Guest(Workspace& workspace, const Project& project, Definitions definitions, const RunOptions& options,
        Listener& listener);

  Definitions Define() override;
  EarlyReports StartRun(const Pipeline& pipeline) override { return preview_.StartRun(pipeline); }

 private:
  Message Serve(const std::string& method, const Message& request);
  Message Declare(const Message& request);
  Message DeclareScript(const Message& request);
  Message DefineFunction(const Message& request);
  Message Describe(const Message& request);
  Message Collect(const Message& request);
  Message Execute(const Message& request);
  Message CheckSetting(const Message& request);
  Message HasTable(const Message& request);
  Message HasPath(const Message& request);
  Message ListFolder(const Message& request);
  Message ReadFile(const Message& request);
  Message Secret(const Message& request);
  Message Warn(const Message& request);

  Configuration SettingsIn(const Message& message) const;
  GuestQuery QueryIn(const Message& message);
  SinkDefinition SinkIn(const nlohmann::json& declaration);
  void PlanWrite(const sql::Statement& statement, const Message& request);
  Message RowsReply(const Stream& rows) const;
  SnapshotFunction VersionFunction(int id);

  Workspace& workspace_;
  const Project& project_;
  const bool is_dry_run_;
  bool repeats_set_up_;  // The files run again after a restart, and what they write has been written.
  Listener& listener_;
  Places places_;
  Drafts drafts_;
  Preview preview_;
  Process process_;
  Channel channel_;
};

// Implements Hosts::start_python.
std::unique_ptr<PythonHost> StartGuest(Workspace& workspace, const Project& project, Definitions definitions,
                                       const RunOptions& options, Listener& listener);

}  // namespace lakefold::python
