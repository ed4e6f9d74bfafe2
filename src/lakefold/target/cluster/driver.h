#pragma once

#include <optional>
#include <vector>

#include "lakefold/target/cdc_commit.h"
#include "lakefold/target/cluster/cluster.h"

// The steps of a commit that the table's cluster takes over.
namespace lakefold::target {

// Has the batch's input read and sorted, completes its findings, and returns samples of its keys. Returns
// nothing if the driver must do without the cluster.
std::optional<std::vector<KeySample>> SortOnCluster(const Transaction& transaction, CdcBatch& batch);

// As RunSlices. The transaction must not have the batch's WholeTableEvents yet.
fold::Counts RunSlicesOnCluster(CdcFiles& files, const CdcBatch& batch, Reach reach,
                                std::vector<KeySample> samples);

// The live records of the files at `positions` in a set, which all have an order, as one new run.
std::vector<KeyedFile> MergeOnCluster(CdcFiles& files, int set, const std::vector<uint32_t>& positions);

}  // namespace lakefold::target
