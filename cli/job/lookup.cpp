#include "cli/job/lookup.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <cctype>
#include <cstdio>
#include <cstdlib>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/ledger/journal.hpp"
#include "common/ledger/layout.hpp"
#include "common/slurm/site.hpp"

namespace steplace {
namespace {

std::uint32_t job_with_alias(const std::string& alias, const std::string& state_dir) {
  for (const auto& job : controller::jobs_of(geteuid())) {
    if (job.run.alias == alias) return job.run.job;
  }
  for (const auto& ledger : list_ledgers(state_dir)) {
    const auto run = read_allocation(ledger.folder);
    if (run && run->alias == alias) return ledger.job;
  }
  fail("you have no job {}; squeue --me lists your jobs", alias);
}

std::uint32_t newest_job(const std::string& state_dir) {
  std::optional<controller::Job> newest;
  for (const auto& job : controller::jobs_of(geteuid())) {
    const auto age = [](const controller::Job& some) { return std::pair(some.run.submitted, some.run.job); };
    if (job.running && (!newest || age(job) > age(*newest))) newest = job;
  }
  if (newest) return newest->run.job;
  const auto ledgers = list_ledgers(state_dir);
  if (ledgers.empty()) fail("you have no running job, and no ledger of an earlier one; start a job first");
  return ledgers[0].job;
}

/// Root never opens a path that a user controls.
void become_owner_of(const controller::Job& job) {
  if (job.user == geteuid()) return;
  const passwd* owner = getpwuid(job.user);
  if (geteuid() != 0 || owner == nullptr) {
    fail("job {} is another user's; squeue --me lists your jobs", job.run.job);
  }
  if (initgroups(owner->pw_name, owner->pw_gid) != 0 || setgid(owner->pw_gid) != 0 || setuid(job.user) != 0) {
    fail("cannot act as {}, who owns job {}: {}", owner->pw_name, job.run.job, errno_text());
  }
}

}  // namespace

void require_slurm_conf() {
  // Without one, libslurm ends the process with a status that is not ours.
  static bool reading = true;
  if (!reading) return;
  std::atexit([] {
    if (!reading) return;
    std::fputs("steplace: this host has no usable slurm.conf; set SLURM_CONF, or try 'steplace sandbox'\n",
               stderr);
    _exit(2);
  });
  site::read_slurm_conf();
  reading = false;
}

bool is_job_id(const std::string& text) {
  const auto mark = text.find_first_of("_+");
  return parse_int(text.substr(0, mark)) > 0 &&
         (mark == std::string::npos || parse_int(text.substr(mark + 1)) >= 0);
}

Target find_target(const std::string& text) {
  const auto dot = text.find('.');
  std::string job(trim(text.substr(0, dot)));
  if (!job.empty() && !is_job_id(job)) {
    fail("'{}' is not a job; write it like 4711, 4711_3, 4711+1 or 4711.2", text);
  }
  if (job.empty()) job = environment("SLURM_JOB_ID").value_or("");

  require_slurm_conf();
  const Settings settings = read_plugstack(site::plugstack_path());
  settings.require_sound();
  Target target;
  if (dot != std::string::npos) target.step = trim(text.substr(dot + 1));
  if (const auto id = parse_int(job)) {
    target.job = *id;
  } else {
    target.job =
        job.empty() ? newest_job(user_state_dir(settings)) : job_with_alias(job, user_state_dir(settings));
  }
  target.record = controller::find_job(target.job);
  if (target.record) become_owner_of(*target.record);
  target.settings = settings;
  return target;
}

Target find_job_or_step(const std::string& text) {
  const std::string_view word = trim(text);
  return word.empty() || word[0] == '.' || std::isdigit(static_cast<unsigned char>(word[0])) != 0
             ? find_target(text)
             : find_step(text);
}

Target find_step(const std::string& text) {
  const auto dot = text.find('.');
  const bool names_job = dot != std::string::npos && is_job_id(text.substr(0, dot));
  return find_target(names_job ? text : "." + text);
}

}  // namespace steplace
