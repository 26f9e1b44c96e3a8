#include "cli/job/step_rows.hpp"

#include "common/base/text.hpp"
#include "common/core/schema.hpp"
#include "common/host_list/host_list.hpp"

namespace steplace {
namespace {

constexpr std::size_t kMostAnswersKept = 32;

std::string_view state_of(const Step& step) {
  if (step.progress.phase != Phase::ended && is_held_back(step)) return "waiting";
  return name_of(step.progress.phase == Phase::granted ? Phase::starting : step.progress.phase);
}

Json id_of(const Allocation& allocation, const Step& step) {
  return step.progress.id == kUnknown ? Json() : Json(full_id(allocation.job, step.progress.id));
}

Json seconds_between(Micros from, Micros until) {
  if (from == 0 || until == 0) return nullptr;
  const auto milliseconds = std::max<Micros>(until - from, 0) / kMillisecond;
  return static_cast<double>(milliseconds) / 1000;
}

// Rows are built field by field, which is several times as fast as a list in braces.
Json::object_t common_fields(const Allocation& allocation, const Step& step, const std::string& reason,
                             Micros time) {
  constexpr std::size_t kRoomForFields = 20;
  const Progress& progress = step.progress;
  const Micros until = progress.phase == Phase::ended ? progress.ended : time;
  const auto names = allocation.names(nodes_of(progress.map));
  Json::object_t row;
  row.reserve(kRoomForFields);
  row.emplace_back("id", id_of(allocation, step));
  row.emplace_back("name", step.request.name);
  row.emplace_back("state", state_of(step));
  row.emplace_back("lane", step.request.lane);
  row.emplace_back("nice", step.request.nice);
  row.emplace_back("node_list", names.size() < 2 ? join(names, "") : fold_hosts(names));
  row.emplace_back("wait_seconds",
                   seconds_between(progress.arrived, progress.started != 0 ? progress.started : until));
  row.emplace_back("run_seconds", seconds_between(progress.started, until));
  row.emplace_back("exit_status", progress.exit_status == kUnknown ? Json() : Json(progress.exit_status));
  row.emplace_back("reason", reason);
  return row;
}

void add_course(Json::object_t& row, const Step& step) {
  const Progress& progress = step.progress;
  row.emplace_back("exclusive", step.request.exclusive);
  row.emplace_back("node_count", shares(progress.map).size());
  row.emplace_back("tasks", task_count(progress.map));
  row.emplace_back("arrived", iso_time(progress.arrived));
  row.emplace_back("started", iso_time(progress.started));
  row.emplace_back("ended", iso_time(progress.ended));
}

}  // namespace

Json describe_course(const Allocation& allocation, const Step& step, Micros time) {
  auto row = common_fields(allocation, step, step.progress.refusal, time);
  add_course(row, step);
  return row;
}

StepRows::StepRows(const State& state, Micros time) : state_(&state), time_(time), occupancy_(state, time) {
  named_.insert(state.first);
  for (const auto& [ticket, step] : state.steps) {
    for (const Link& link : step.progress.links) {
      if (!link.is_dependency()) named_.insert(link.targets.begin(), link.targets.end());
    }
  }
}

const StepRows::Answer& StepRows::answer_for(const Step& step) {
  const Progress& progress = step.progress;
  if (progress.phase == Phase::ended || !is_held_back(step)) {
    const bool is_orphan = progress.phase == Phase::orphaned;
    return latest_ = {.summary = is_orphan ? "its srun is gone, but its tasks are not; scancel ends them"
                                           : progress.refusal};
  }
  Request request = step.request;
  request.name.clear();
  request.owner = {};
  const bool has_its_like = step.waits() && step.request.owner.signed_in && !progress.paused &&
                            progress.links.empty() && !named_.contains(step.ticket);
  for (const Answer& answer : recent_) {
    if (has_its_like && answer.request == request) return answer;
  }
  if (recent_.size() == kMostAnswersKept) recent_.pop_back();
  Answer& answer = has_its_like ? recent_.emplace_front() : latest_;
  answer.request = std::move(request);
  answer.reason = explain(*state_, occupancy_, step);
  answer.summary = answer.reason.summary();
  return answer;
}

Json StepRows::brief(const Step& step) {
  const Answer& answer = answer_for(step);
  auto row = common_fields(state_->allocation, step, answer.summary, time_);
  row.emplace_back("way_out", answer.reason.way_out);
  return row;
}

Json StepRows::full(const Step& step) {
  const Answer& answer = answer_for(step);
  Json blocked_by = Json::array();
  for (const Ticket ticket : answer.reason.blockers) {
    if (Json id = id_of(state_->allocation, *state_->find(ticket)); !id.is_null()) {
      blocked_by.push_back(std::move(id));
    }
  }
  auto row = common_fields(state_->allocation, step, answer.summary, time_);
  row.emplace_back("way_out", answer.reason.way_out);
  row.emplace_back("blocked_by", std::move(blocked_by));
  row.emplace_back("nodes", state_->allocation.names(nodes_of(step.progress.map)));
  add_course(row, step);
  return row;
}

}  // namespace steplace
