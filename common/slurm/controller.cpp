#include "common/slurm/controller.hpp"

#include <csignal>
#include <memory>
#include <unordered_map>

#include "common/base/error.hpp"
#include "common/base/lists.hpp"
#include "common/base/text.hpp"
#include "common/core/placement/amounts.hpp"
#include "common/core/request/launchers.hpp"
#include "common/core/step_id.hpp"
#include "common/host_list/host_list.hpp"
#include "common/slurm/release.hpp"
#include "common/slurm/site.hpp"

namespace steplace::controller {
namespace {

template <typename Message>
using Owned = std::unique_ptr<Message, void (*)(Message*)>;

std::string text_of(const char* text) {
  return text == nullptr ? "" : text;
}

[[noreturn]] void refuse(const std::string& action) {
  fail("cannot {}: {}", action, slurm_strerror(errno));
}

Job describe(const slurm_job_info_t& info) {
  Job job;
  job.run = {info.job_id, "", info.submit_time, info.restart_cnt, text_of(info.batch_host)};
  if (info.array_task_id != NO_VAL) job.run.alias = formatted("{}_{}", info.array_job_id, info.array_task_id);
  if (info.het_job_id != 0) job.run.alias = formatted("{}+{}", info.het_job_id, info.het_job_offset);
  job.user = info.user_id;
  const auto state = info.job_state & JOB_STATE_BASE;
  job.suspended = state == JOB_SUSPENDED;
  job.running = state == JOB_RUNNING || job.suspended;
  job.pending = state == JOB_PENDING;
  job.requeueable = info.batch_flag != 0 && info.requeue != 0;
  job.nodes = text_of(info.nodes);
  job.has_gpus = text_of(info.gres_total).contains("gpu");
  return job;
}

/// Calls `use` on each record of the answer, which may hold a whole array or heterogeneous job.
template <typename Use>
void with_records(std::uint32_t job, std::uint16_t detail, const Use& use) {
  job_info_msg_t* answer = nullptr;
  if ((slurm_load_job)(&answer, release::job_key(job), release::kShown | detail) != SLURM_SUCCESS) {
    if (errno == ESLURM_INVALID_JOB_ID) return;
    refuse(formatted("look up job {}", job));
  }
  const Owned<job_info_msg_t> owned(answer, slurm_free_job_info_msg);
  for (std::uint32_t at = 0; at < answer->record_count; ++at) use(answer->job_array[at]);
}

template <typename Use>
void with_job(std::uint32_t job, std::uint16_t detail, const Use& use) {
  with_records(job, detail, [&](const slurm_job_info_t& info) {
    if (info.job_id == job) use(info);
  });
}

std::vector<Node> nodes_with_cpus(std::uint32_t job) {
  resource_allocation_response_msg_t* answer = nullptr;
  if ((slurm_allocation_lookup)(release::job_key(job), &answer) != SLURM_SUCCESS) {
    refuse(formatted("look up the nodes of job {}", job));
  }
  const Owned<resource_allocation_response_msg_t> owned(answer, slurm_free_resource_allocation_response_msg);
  const auto names = expand_hosts(text_of(answer->node_list));
  std::vector<Node> nodes;
  for (std::uint32_t group = 0; group < answer->num_cpu_groups; ++group) {
    for (std::uint32_t repeat = 0; repeat < answer->cpu_count_reps[group]; ++repeat) {
      Node node;
      node.name = names.at(nodes.size());
      node.resources.cpus = answer->cpus_per_node[group];
      nodes.push_back(node);
    }
  }
  return nodes;
}

/// All nodes, unless `only` names one. Null if the site keeps its node list private.
Owned<node_info_msg_t> load_nodes(std::string only = "") {
  node_info_msg_t* answer = nullptr;
  const int status = only.empty() ? slurm_load_node(0, &answer, release::kShown)
                                  : slurm_load_node_single(&answer, only.data(), release::kShown);
  if (status != SLURM_SUCCESS && errno != ESLURM_ACCESS_DENIED) refuse("look up the job's nodes");
  return {status == SLURM_SUCCESS ? answer : nullptr, slurm_free_node_info_msg};
}

/// Null if there is no such step.
Owned<slurm_step_layout_t> load_layout(std::uint32_t job, std::uint32_t step, const std::string& action) {
  auto key = release::step_key(job, step);
  slurm_step_layout_t* layout = slurm_job_step_layout_get(&key);
  if (layout == nullptr && errno != ESLURM_INVALID_JOB_ID) refuse(action);
  return {layout, [](slurm_step_layout_t* owned) { slurm_job_step_layout_free(owned); }};
}

/// Without the node list, the nodes go by their NodeNames alone.
void add_hardware(std::vector<Node>& nodes) {
  const auto answer = load_nodes();
  if (!answer) return;
  std::unordered_map<std::string, const node_info_t*> by_name;
  for (std::uint32_t at = 0; at < answer->record_count; ++at) {
    by_name[text_of(answer->node_array[at].name)] = &answer->node_array[at];
  }
  for (Node& node : nodes) {
    const node_info_t* info = by_name[node.name];
    if (info == nullptr) continue;
    const auto unless_same = [&](const char* alias) {
      return text_of(alias) == node.name ? "" : text_of(alias);
    };
    node.host_name = unless_same(info->node_hostname);
    node.address = unless_same(info->node_addr);
    node.features = text_of(info->features_act);
    node.sockets = info->sockets;
    // Where a site counts cores as CPUs, threads play no part in what fits.
    node.threads_per_core = std::max(1, info->cpus / std::max(1, info->sockets * info->cores));
    if (site::tracks_memory()) node.resources.memory_mb = static_cast<std::int64_t>(info->real_memory);
  }
}

void add_job_limits(std::vector<Node>& nodes, const slurm_job_info_t& job) {
  const auto memory = static_cast<std::int64_t>(job.pn_min_memory & ~MEM_PER_CPU);
  const bool limits_memory = site::tracks_memory() && memory > 0 && job.pn_min_memory != NO_VAL64;
  for (std::uint32_t at = 0; at < nodes.size(); ++at) {
    Node& node = nodes[at];
    if (job.threads_per_core > 0) {
      node.threads_per_core = std::min<int>(node.threads_per_core, job.threads_per_core);
    }
    if (limits_memory) {
      node.resources.memory_mb =
          (job.pn_min_memory & MEM_PER_CPU) != 0 ? memory * node.resources.cpus : memory;
    }
    if (at >= job.gres_detail_cnt) continue;
    node.resources.gres = parse_gres(text_of(job.gres_detail_str[at]));
    node.gpus = parse_gpu_indexes(text_of(job.gres_detail_str[at]));
  }
}

LiveStep describe(const job_step_info_t& info) {
  LiveStep step;
  step.id = static_cast<int>(info.step_id.step_id);
  step.part = info.step_id.step_het_comp;
  step.name = text_of(info.name);
  step.srun = {text_of(info.srun_host), static_cast<int>(info.srun_pid), 0};
  step.started = info.start_time * kSecond;
  step.nodes = expand_hosts(text_of(info.nodes));
  step.tasks = std::max(1, static_cast<int>(info.num_tasks));
  for (const auto& item : split(text_of(info.tres_per_task), ",")) {
    if (item.starts_with("cpu")) {
      step.demand.cpus_per_task = std::max(1, parse_int(item.substr(4)).value_or(1));
    }
  }
  step.demand.gres_per_node = parse_gres(text_of(info.tres_per_node));
  step.demand.gres_per_task = parse_gres(text_of(info.tres_per_task));
  const auto words = split(text_of(info.submit_line), " ");
  for (const auto& [name, total] : parse_gres(text_of(info.tres_per_step))) {
    std::int64_t& per_node = step.demand.gres_per_node[name];
    per_node = std::max(per_node, total / std::max(1, length(step.nodes)));
  }
  // The controller gives the job's GRES to a step that names none.
  step.demand.inherits_gpus =
      gpus_in(step.demand.gres_per_node) > 0 && step.demand.gres_per_task.empty() &&
      !any_of(words, [](const std::string& word) {
        return word.starts_with("--gres") || word.starts_with("--gpus") || word.starts_with("-G");
      });
  step.is_external = words.empty() && info.num_cpus == 0;
  step.demand.overlap = step.is_external || contains(words, "--overlap");
  step.persistent = starts_persistent_daemons(words);
  for (const auto& item : split(text_of(release::allocated_resources(info)), ",")) {
    if (item.starts_with("cpu=")) step.cpus = parse_int(item.substr(4)).value_or(0);
    if (item.starts_with("mem=") && site::tracks_memory()) {
      step.demand.memory_per_node = parse_megabytes(item.substr(4)) / std::max(1, length(step.nodes));
    }
  }
  return step;
}

struct Listing {
  std::vector<LiveStep> steps;
  /// A step manager runs in the extern step.
  bool may_have_manager = false;
  bool has_interactive_step = false;
};

Listing list_steps(std::uint32_t job) {
  job_step_info_response_msg_t* answer = nullptr;
  if (release::get_steps(job, &answer) != SLURM_SUCCESS) {
    if (errno == ESLURM_INVALID_JOB_ID) return {};
    refuse(formatted("list the steps of job {}", job));
  }
  const Owned<job_step_info_response_msg_t> owned(answer, slurm_free_job_step_info_response_msg);
  Listing listing;
  for (std::uint32_t at = 0; at < answer->job_step_count; ++at) {
    const job_step_info_t& info = answer->job_steps[at];
    const bool has_nodes = (info.state & JOB_STATE_BASE) != JOB_PENDING;
    if (info.step_id.job_id == job && info.step_id.step_id <= SLURM_MAX_NORMAL_STEP_ID && has_nodes) {
      listing.steps.push_back(describe(info));
    }
    if (info.step_id.step_id == SLURM_INTERACTIVE_STEP) listing.has_interactive_step = true;
    if (release::kHasStepManagers && info.step_id.step_id == SLURM_EXTERN_CONT) {
      listing.may_have_manager = true;
    }
  }
  return listing;
}

/// False if the job has no step manager. Fails if it has one that cannot be asked.
bool reaches_step_manager(std::uint32_t job) {
  bool is_managed = false;
  with_job(job, 0, [&](const slurm_job_info_t& info) {
    is_managed = release::has_step_manager(info) && describe(info).running;
    if (is_managed && describe(info).suspended) {
      fail("cannot list the steps of job {} while it is suspended; try again once it is resumed", job);
    }
  });
  if (!is_managed) return false;
  load_layout(job, SLURM_MAX_NORMAL_STEP_ID, formatted("reach the step manager of job {}", job));
  return true;
}

}  // namespace

std::optional<Job> find_job(std::uint32_t job) {
  std::optional<Job> found;
  with_job(job, 0, [&](const slurm_job_info_t& info) { found = describe(info); });
  return found;
}

std::optional<std::uint32_t> component_of(std::uint32_t leader, int group) {
  std::optional<std::uint32_t> found;
  with_records(leader, 0, [&](const slurm_job_info_t& info) {
    if (info.het_job_id == leader && static_cast<int>(info.het_job_offset) == group) found = info.job_id;
  });
  return found;
}

std::vector<Job> jobs_of(uid_t user) {
  job_info_msg_t* answer = nullptr;
  if (slurm_load_job_user(&answer, user, release::kShown) != SLURM_SUCCESS) refuse("list your jobs");
  const Owned<job_info_msg_t> owned(answer, slurm_free_job_info_msg);
  std::vector<Job> jobs;
  for (std::uint32_t at = 0; at < answer->record_count; ++at) jobs.push_back(describe(answer->job_array[at]));
  return jobs;
}

Allocation load_allocation(std::uint32_t job) {
  Allocation allocation;
  with_job(job, SHOW_DETAIL, [&](const slurm_job_info_t& info) {
    if (!describe(info).running) return;
    allocation = describe(info).run;
    allocation.gpus_per_node = gpus_in(parse_gres(text_of(info.tres_per_node)));
    allocation.nodes = nodes_with_cpus(job);
    add_hardware(allocation.nodes);
    add_job_limits(allocation.nodes, info);
  });
  if (allocation.nodes.empty()) fail("job {} is not running; squeue --me lists your jobs", job);
  return allocation;
}

std::string script_host(std::uint32_t job, const std::optional<std::string>& submit_host) {
  std::string host;
  with_job(job, 0, [&](const slurm_job_info_t& info) {
    const bool is_on_a_node = info.batch_flag != 0 || list_steps(job).has_interactive_step;
    host = is_on_a_node ? text_of(info.batch_host) : submit_host.value_or(text_of(info.alloc_node));
  });
  return host;
}

bool has_heard_from(const std::vector<std::string>& nodes) {
  const auto answer = load_nodes(nodes.size() == 1 ? nodes[0] : "");
  if (!answer) return true;
  return std::none_of(answer->node_array, answer->node_array + answer->record_count,
                      [&](const node_info_t& node) {
                        return (node.node_state & NODE_STATE_BASE) == NODE_STATE_UNKNOWN &&
                               contains(nodes, text_of(node.name));
                      });
}

// Slurm lists no steps, rather than fail, if a step manager does not answer or its job is suspended.
std::vector<LiveStep> live_steps(std::uint32_t job) {
  Listing listing = list_steps(job);
  if (listing.steps.empty() && listing.may_have_manager && reaches_step_manager(job)) {
    listing = list_steps(job);
  }
  return std::move(listing.steps);
}

std::optional<NamedMap> step_map(std::uint32_t job, int step) {
  const auto layout = load_layout(job, step, "look up the nodes of step " + full_id(job, step));
  if (!layout) return std::nullopt;
  const auto names = expand_hosts(text_of(layout->node_list));
  std::vector<std::uint32_t> node_of_rank(layout->task_cnt);
  for (std::uint32_t node = 0; node < layout->node_cnt; ++node) {
    for (int task = 0; task < layout->tasks[node]; ++task) node_of_rank.at(layout->tids[node][task]) = node;
  }
  NamedMap map;
  for (const auto node : node_of_rank) append_rank(map, names.at(node));
  return map;
}

void kill_step(std::uint32_t job, int step) {
  release::kill_with(slurm_kill_job_step, job, step);
}

// A requeue forgets the nodes required while the job ran, so they are set afterwards, under a hold. A caller
// inside the job has only moments left by then, so the same request lifts the hold.
void requeue_on_same_nodes(const Job& job) {
  std::string nodes = job.nodes;
  const std::string id = std::to_string(job.run.job);
  job_desc_msg_t update;
  slurm_init_job_desc_msg(&update);
  release::address_to(update, job.run.job);
  update.req_nodes = nodes.data();
  update.priority = INFINITE;
  if ((slurm_requeue)(release::job_key(job.run.job), JOB_REQUEUE_HOLD) != SLURM_SUCCESS) {
    refuse("requeue job " + id);
  }
  if (slurm_update_job(&update) != SLURM_SUCCESS) {
    fail(
        "job {0} is requeued and held, but not tied to its nodes: {1}; run: scontrol update JobId={0} "
        "ReqNodeList={2}; scontrol release {0}",
        id, slurm_strerror(errno), nodes);
  }
}

}  // namespace steplace::controller
