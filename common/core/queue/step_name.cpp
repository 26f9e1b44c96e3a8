#include "common/core/queue/step_name.hpp"

#include "common/base/text.hpp"

namespace steplace {
namespace {

constexpr std::string_view kNamePrefix = "name:";

}  // namespace

std::optional<int> parse_step_id(const std::string& text, std::uint32_t job) {
  const std::string prefix = std::to_string(job) + ".";
  const auto id = parse_int(text.starts_with(prefix) ? text.substr(prefix.size()) : text);
  return id && *id >= 0 ? id : std::nullopt;
}

std::string step_name_in(const std::string& text) {
  const std::string rest(trim(text.substr(std::min(kNamePrefix.size(), text.size()))));
  return parse_int(rest) && lower(text).starts_with(kNamePrefix) ? rest : text;
}

std::string spell_as_name(const std::string& number) {
  return std::string(kNamePrefix) + number;
}

bool is_called(const Step& step, const std::string& text, std::uint32_t job) {
  if (const auto id = parse_step_id(text, job)) return step.progress.id == *id;
  return step.request.name == step_name_in(text);
}

bool may_mean(const Link& link, const Step& ended, std::uint32_t job) {
  return is_called(ended, link.name, job) && (link.kind != LinkKind::like || ended.progress.id != kUnknown);
}

bool awaits_namesakes(const Link& link, std::uint32_t job) {
  return link.is_dependency() && !parse_step_id(link.name, job);
}

std::string spell(const Link& link) {
  switch (link.kind) {
    case LinkKind::share:
      return "--share-with=" + link.name;
    case LinkKind::join:
      return "--rank0=step:" + link.name;
    case LinkKind::like:
      return "--placement=like:" + link.name;
    case LinkKind::after:
      return "--after-step=" + link.name;
    case LinkKind::after_ok:
      return "--after-step=ok:" + link.name;
  }
  return {};
}

}  // namespace steplace
