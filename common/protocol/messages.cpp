#include "common/protocol/messages.hpp"

#include "common/core/schema.hpp"

namespace steplace {

using namespace request;
using namespace answer;

// clang-format off
template <> inline constexpr auto kSchema<Rank0> = std::array{"anywhere", "node", "batch", "here", "most_cpus", "step"};
template <> inline constexpr auto kSchema<Placement> = std::array{"slurm", "pack", "spread", "like", "file"};

template <> inline constexpr auto kSchema<Options> = std::tuple{
    Field{"exclusive", &Options::exclusive},
    Field{"exclusive_by_variable", &Options::exclusive_by_variable},
    Field{"shares_with_any", &Options::shares_with_any},
    Field{"rank0", &Options::rank0},
    Field{"rank0_node", &Options::rank0_node},
    Field{"placement", &Options::placement},
    Field{"placement_source", &Options::placement_source},
    Field{"node_order", &Options::node_order},
    Field{"links", &Options::links},
    Field{"lane", &Options::lane},
    Field{"lane_cap", &Options::lane_cap},
    Field{"show_map", &Options::show_map},
    Field{"dry_run", &Options::dry_run},
    Field{"report_bindings", &Options::report_bindings},
    Field{"confine", &Options::confine},
    Field{"track", &Options::track},
    Field{"is_holder", &Options::is_holder},
    Field{"placing_option", &Options::placing_option},
    Field{"job_option", &Options::job_option}};

template <> inline constexpr auto kSchema<ProgramRanks> = std::tuple{
    Field{"named", &ProgramRanks::named},
    Field{"has_rest", &ProgramRanks::has_rest}};

template <> inline constexpr auto kSchema<CountingRules> = std::tuple{
    Field{"on_least_nodes", &CountingRules::on_least_nodes},
    Field{"cpus_of_whole_job", &CountingRules::cpus_of_whole_job},
    Field{"gpus_of_each_node", &CountingRules::gpus_of_each_node}};

template <> inline constexpr auto kSchema<SrunFlags> = std::tuple{
    Field{"name", &SrunFlags::name},
    Field{"command", &SrunFlags::command},
    Field{"tasks", &SrunFlags::tasks},
    Field{"tasks_typed", &SrunFlags::tasks_typed},
    Field{"programs", &SrunFlags::programs},
    Field{"tasks_for_each_node", &SrunFlags::tasks_for_each_node},
    Field{"counting", &SrunFlags::counting},
    Field{"min_nodes", &SrunFlags::min_nodes},
    Field{"max_nodes", &SrunFlags::max_nodes},
    Field{"inherited_nodes", &SrunFlags::inherited_nodes},
    Field{"least_nodes", &SrunFlags::least_nodes},
    Field{"nodes_set_aside", &SrunFlags::nodes_set_aside},
    Field{"has_cpus_per_task", &SrunFlags::has_cpus_per_task},
    Field{"tasks_per_node_typed", &SrunFlags::tasks_per_node_typed},
    Field{"demand", &SrunFlags::demand},
    Field{"overcommit", &SrunFlags::overcommit},
    Field{"takes_no_memory", &SrunFlags::takes_no_memory},
    Field{"names_gres", &SrunFlags::names_gres},
    Field{"gpus", &SrunFlags::gpus},
    Field{"gpus_per_node", &SrunFlags::gpus_per_node},
    Field{"node_list", &SrunFlags::node_list},
    Field{"excluded", &SrunFlags::excluded},
    Field{"relative", &SrunFlags::relative},
    Field{"constraint", &SrunFlags::constraint},
    Field{"distribution", &SrunFlags::distribution},
    Field{"names_layout", &SrunFlags::names_layout},
    Field{"fills_sockets", &SrunFlags::fills_sockets},
    Field{"plane", &SrunFlags::plane},
    Field{"packs", &SrunFlags::packs},
    Field{"arbitrary", &SrunFlags::arbitrary},
    Field{"cpu_bind", &SrunFlags::cpu_bind},
    Field{"nice", &SrunFlags::nice},
    Field{"minutes", &SrunFlags::minutes},
    Field{"host", &SrunFlags::host},
    Field{"node_hint", &SrunFlags::node_hint},
    Field{"persistent", &SrunFlags::persistent},
    Field{"sizing", &SrunFlags::sizing}};

template <> inline constexpr auto kSchema<SharingClaim> = std::tuple{
    Field{"job", &SharingClaim::job},
    Field{"step", &SharingClaim::step},
    Field{"exclusive", &SharingClaim::exclusive},
    Field{"shares_with_any", &SharingClaim::shares_with_any},
    Field{"ancestors", &SharingClaim::ancestors},
    Field{"partners", &SharingClaim::partners}};

template <> inline constexpr auto kSchema<Script> = std::tuple{
    Field{"process", &Script::process},
    Field{"facts", &Script::facts}};

template <> inline constexpr auto kSchema<StepSubmission> = std::tuple{
    Field{"options", &StepSubmission::options},
    Field{"flags", &StepSubmission::flags},
    Field{"owner", &StepSubmission::owner},
    Field{"enclosing", &StepSubmission::enclosing},
    Field{"is_nested", &StepSubmission::is_nested},
    Field{"script", &StepSubmission::script},
    Field{"host_file", &StepSubmission::host_file},
    Field{"fault", &StepSubmission::fault},
    Field{"is_steerable", &StepSubmission::is_steerable},
    Field{"is_restarted", &StepSubmission::is_restarted}};

template <> inline constexpr auto kSchema<Submit> = std::tuple{
    Field{"step", &Submit::step},
    Field{"arrived", &Submit::arrived},
    Field{"granted", &Submit::granted}};

template <> inline constexpr auto kSchema<Claim> = std::tuple{};
template <> inline constexpr auto kSchema<Explain> = std::tuple{};
template <> inline constexpr auto kSchema<Pending> = std::tuple{
    Field{"is_asleep", &Pending::is_asleep}};

template <> inline constexpr auto kSchema<Created> = std::tuple{
    Field{"step", &Created::step},
    Field{"id", &Created::id},
    Field{"map", &Created::map},
    Field{"launched_in", &Created::launched_in},
    Field{"takes_notices", &Created::takes_notices}};

template <> inline constexpr auto kSchema<StartOver> = std::tuple{};
template <> inline constexpr auto kSchema<Leave> = std::tuple{
    Field{"owner", &Leave::owner},
    Field{"id", &Leave::id},
    Field{"exit_status", &Leave::exit_status},
    Field{"job_goes_on", &Leave::job_goes_on},
    Field{"failed_to_create", &Leave::failed_to_create},
    Field{"may_have_lost_tasks", &Leave::may_have_lost_tasks},
    Field{"is_called_off", &Leave::is_called_off},
    Field{"has_queued", &Leave::has_queued},
    Field{"is_patient", &Leave::is_patient},
    Field{"command", &Leave::command}};

template <> inline constexpr auto kSchema<Alive> = std::tuple{};
template <> inline constexpr auto kSchema<View> = std::tuple{};
template <> inline constexpr auto kSchema<Queued> = std::tuple{
    Field{"arrived", &Queued::arrived}};

template <> inline constexpr auto kSchema<Grant> = std::tuple{
    Field{"step", &Grant::step},
    Field{"map", &Grant::map},
    Field{"job_opted_in", &Grant::job_opted_in},
    Field{"jobs_gpus", &Grant::jobs_gpus},
    Field{"most_gpus", &Grant::most_gpus}};

template <> inline constexpr auto kSchema<Preview> = std::tuple{
    Field{"lines", &Preview::lines}};

template <> inline constexpr auto kSchema<Refusal> = std::tuple{
    Field{"cause", &Refusal::cause}};

template <> inline constexpr auto kSchema<Failure> = std::tuple{
    Field{"cause", &Failure::cause}};

template <> inline constexpr auto kSchema<Explanation> = std::tuple{
    Field{"summary", &Explanation::summary},
    Field{"sentence", &Explanation::sentence},
    Field{"is_brief", &Explanation::is_brief},
    Field{"is_unblocked", &Explanation::is_unblocked},
    Field{"is_clear", &Explanation::is_clear}};

template <> inline constexpr auto kSchema<Launch> = std::tuple{
    Field{"run", &Launch::run},
    Field{"ledger_folder", &Launch::ledger_folder},
    Field{"variables", &Launch::variables},
    Field{"claim", &Launch::claim},
    Field{"map_lines", &Launch::map_lines},
    Field{"job_has_gpus", &Launch::job_has_gpus},
    Field{"gpu_shares", &Launch::gpu_shares},
    Field{"notice", &Launch::notice}};

template <> inline constexpr auto kSchema<Conflict> = std::tuple{
    Field{"cause", &Conflict::cause}};

template <> inline constexpr auto kSchema<Done> = std::tuple{
    Field{"cause_to_start_over", &Done::cause_to_start_over}};

template <> inline constexpr auto kSchema<JobFacts> = std::tuple{
    Field{"allocation", &JobFacts::allocation},
    Field{"time", &JobFacts::time},
    Field{"first", &JobFacts::first},
    Field{"last_ticket", &JobFacts::last_ticket},
    Field{"ledger_folder", &JobFacts::ledger_folder}};

template <> inline constexpr auto kSchema<StepFacts> = std::tuple{
    Field{"step", &StepFacts::step}};

template <> inline constexpr auto kSchema<Busy> = std::tuple{
    Field{"waits_for", &Busy::waits_for},
    Field{"process", &Busy::process}};

template <> inline constexpr auto kSchema<Poke> = std::tuple{};
// clang-format on

namespace {

/// In the order of each variant.
constexpr std::array kRequests{"submit",     "claim", "explain", "pending", "created",
                               "start_over", "leave", "alive",   "view"};
constexpr std::array kAnswers{"queued",   "grant", "preview", "refusal", "failure", "explanation", "launch",
                              "conflict", "done",  "job",     "step",    "busy",    "poke"};
static_assert(kRequests.size() == std::variant_size_v<ToCoordinator>);
static_assert(kAnswers.size() == std::variant_size_v<FromCoordinator>);

/// {"NAME":{FIELDS}}
template <typename Message, typename Names>
std::string encode_as(const Message& message, const Names& names) {
  const Json fields = std::visit([](const auto& body) { return to_record(body); }, message);
  return formatted("{{\"{}\":{}}}\n", names[message.index()], json_text(fields));
}

template <typename Message, std::size_t kAt = 0, typename Names>
Message decode_as(const Json& json, const Names& names) {
  if constexpr (kAt == std::variant_size_v<Message>) {
    fail("the message is of no kind that this steplace knows; let all of a job's hosts run the same release");
  } else {
    const Json* fields = find_field(json, names[kAt]);
    if (fields == nullptr) return decode_as<Message, kAt + 1>(json, names);
    std::variant_alternative_t<kAt, Message> body;
    from_record(*fields, body);
    return body;
  }
}

template <typename Message, typename Names>
Message decode(std::string_view line, const Names& names) try {
  return decode_as<Message>(Json::parse(line), names);
} catch (const Json::exception& error) {
  fail("the message is not sound: {}", error.what());
}

}  // namespace

std::string encode(const ToCoordinator& message) {
  return encode_as(message, kRequests);
}

std::string encode(const FromCoordinator& message) {
  return encode_as(message, kAnswers);
}

ToCoordinator decode_request(std::string_view line) {
  return decode<ToCoordinator>(line, kRequests);
}

FromCoordinator decode_answer(std::string_view line) {
  return decode<FromCoordinator>(line, kAnswers);
}

}  // namespace steplace
