#include "spank/node/gate_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"

namespace steplace {
namespace {

/// The file is cut into rows, with a byte for each step id.
constexpr off_t kRowLength = off_t{1} << 28;
/// All steps of a node search the same list of locks, so no pass may make it long. The newest partners are
/// the ones that can still be on their way to the node.
constexpr int kMostRelatives = 256;

enum class JobRow { turnstile, plain, exclusive };
enum class TenantRow { ancestors, partners };

off_t row_of(std::uint32_t job, JobRow row) {
  return (off_t{job} * 4 + static_cast<int>(row)) * kRowLength;
}

/// These follow the rows of all jobs. A tenant goes by the pid that the kernel gives with its lock.
off_t row_of(int pid, TenantRow row) {
  return ((off_t{1} << 34) + off_t{pid} * 2 + static_cast<int>(row)) * kRowLength;
}

std::vector<int> ids_in(const File& file, off_t row) {
  std::vector<int> ids;
  for (const ByteLock& lock : locks_in(file.descriptor(), row, kRowLength)) {
    for (off_t byte = lock.first; byte < lock.end; ++byte) ids.push_back(static_cast<int>(byte - row));
  }
  return ids;
}

void post_id(const File& file, off_t row, int id) {
  if (!lock_byte(file.descriptor(), row + id % kRowLength, F_RDLCK)) {
    fail("cannot lock {}: {}", file.path(), errno_text());
  }
}

void post_ids(const File& file, off_t row, const std::vector<int>& ids) {
  for (int at = std::max(0, length(ids) - kMostRelatives); at < length(ids); ++at) {
    post_id(file, row, ids[at]);
  }
}

}  // namespace

GateFile::GateFile(const std::string& path) : file_(File::open(path, O_RDWR | O_CREAT | O_NOFOLLOW)) {}

std::optional<SharingClaim> GateFile::try_to_enter(const SharingClaim& claim) const {
  const FileLock turn(file_, row_of(claim.job, JobRow::turnstile), 1);
  auto others = tenants(claim.job, true);
  if (claim.exclusive || !others.empty()) {
    for (SharingClaim& plain : tenants(claim.job, false)) others.push_back(std::move(plain));
  }
  auto rival = find_rival(claim, others);
  if (!rival) post(claim);
  return rival;
}

std::vector<SharingClaim> GateFile::tenants(std::uint32_t job, bool exclusive) const {
  std::vector<SharingClaim> found;
  const off_t row = row_of(job, exclusive ? JobRow::exclusive : JobRow::plain);
  for (const ByteLock& lock : locks_in(file_.descriptor(), row, kRowLength)) {
    found.push_back({.job = job,
                     .step = static_cast<int>(lock.first - row),
                     .exclusive = exclusive,
                     .ancestors = ids_in(file_, row_of(lock.pid, TenantRow::ancestors)),
                     .partners = ids_in(file_, row_of(lock.pid, TenantRow::partners))});
  }
  return found;
}

void GateFile::post(const SharingClaim& claim) const {
  post_ids(file_, row_of(getpid(), TenantRow::ancestors), claim.ancestors);
  post_ids(file_, row_of(getpid(), TenantRow::partners), claim.partners);
  post_id(file_, row_of(claim.job, claim.exclusive ? JobRow::exclusive : JobRow::plain), claim.step);
}

}  // namespace steplace
