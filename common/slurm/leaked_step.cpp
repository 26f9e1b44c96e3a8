#include "common/slurm/leaked_step.hpp"

#include <array>
#include <cstddef>
#include <cstring>

#include "common/slurm/release.hpp"

namespace steplace::controller {
namespace {

constexpr std::uint16_t kStepComplete = 5016;

/// Slurm's private `step_complete_msg_t`.
struct Completion {
  std::uint32_t first_node = 0;
  std::uint32_t last_node = 0;
  slurm_step_id_t step{};
  std::uint32_t status = 0;
  /// Later fields, all of which may be zero.
  std::array<void*, 8> rest{};
};

/// Sends a message that libslurm has no public call for.
void send(std::uint16_t type, void* data) {
  using release::MessageFields;
  alignas(std::max_align_t) std::array<unsigned char, 4096> message{};
  slurm_msg_t_init(message.data());
  // A fresh message shows where its fields are: only the type and the version are both unset.
  for (std::size_t at = 0; at + sizeof(MessageFields) <= message.size(); at += alignof(MessageFields)) {
    MessageFields fields{};
    std::memcpy(&fields, &message[at], sizeof fields);
    if (fields.data != nullptr || fields.type != NO_VAL16 || fields.protocol_version != NO_VAL16) continue;
    std::memcpy(&message[at + offsetof(MessageFields, data)], &data, sizeof data);
    std::memcpy(&message[at + offsetof(MessageFields, type)], &type, sizeof type);
    int answer = SLURM_ERROR;
    slurm_send_recv_controller_rc_msg(message.data(), &answer, nullptr);
    return;
  }
}

slurm_step_id_t key_of(std::uint32_t job, const LiveStep& step) {
  auto key = release::step_key(job, step.id);
  key.step_het_comp = step.part;
  return key;
}

}  // namespace

bool is_leaked(std::uint32_t job, const LiveStep& step) {
  auto key = key_of(job, step);
  // One answer covers all of the nodes asked, and a node that is down must not pass for one without the step.
  for (std::string node : step.nodes) {
    job_step_stat_response_msg_t* answer = nullptr;
    const int status = slurm_job_step_stat(&key, node.data(), NO_VAL16, &answer);
    slurm_job_step_stat_response_msg_free(answer);
    if (status != ESLURM_INVALID_JOB_ID) return false;
  }
  return true;
}

void remove_step(std::uint32_t job, const LiveStep& step) {
  Completion completion;
  completion.last_node = step.nodes.size() - 1;
  completion.step = key_of(job, step);
  completion.status = 1 << 8;  // as wait() reports exit status 1
  if (release::kMessageFieldsKnown) send(kStepComplete, &completion);
}

}  // namespace steplace::controller
