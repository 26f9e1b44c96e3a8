#include "common/core/placement/amounts.hpp"

#include <cmath>
#include <optional>
#include <ranges>

#include "common/base/text.hpp"

namespace steplace {
namespace {

/// A number with one of the suffixes k to p, each 1024 times the last. `bare_power` is for none.
std::optional<double> parse_scaled(const std::string& text, int bare_power) {
  const auto end = std::min(text.find_first_not_of("0123456789."), text.size());
  const auto parts = split(text.substr(0, end), ".");
  const auto suffix = std::string_view("kmgtp").find(lower(text.substr(end)));
  if (parts.empty() || text.size() > end + 1 || suffix == std::string_view::npos) return std::nullopt;
  double number = std::strtod(parts[0].c_str(), nullptr);
  if (parts.size() > 1) number += std::strtod(parts[1].c_str(), nullptr) / std::pow(10, parts[1].size());
  return number * std::pow(1024, end == text.size() ? bare_power : static_cast<int>(suffix) + 1);
}

/// Past what any node has, one amount is as good as another.
std::int64_t whole(double amount) {
  return std::llround(std::fmin(amount, 2 * kAnyMemory));
}

/// Drops remarks in brackets, but for the count that a GRES without device files has there.
std::string without_remarks(std::string text) {
  for (auto open = text.find('('); open != std::string::npos; open = text.find('(')) {
    const auto close = std::min(text.find(')', open), text.size());
    const std::string remark = text.substr(open + 1, close - open - 1);
    text.replace(open, close - open + 1, remark.starts_with("CNT:") ? remark.substr(3) : "");
  }
  return text;
}

}  // namespace

std::int64_t parse_megabytes(const std::string& text) {
  return whole(parse_scaled(text, 2).value_or(0) / (1024 * 1024));
}

Gres parse_gres(const std::string& text) {
  Gres gres;
  for (const auto& item : split(without_remarks(text), ",")) {
    auto parts = split(item, ":/=");
    if (!parts.empty() && parts[0] == "gres") parts.erase(parts.begin());
    if (parts.empty() || parts[0] == "cpu" || parts[0] == "license" || lower(parts[0]) == "none") continue;
    const auto stated = parts.size() > 1 ? parse_scaled(parts.back(), 0) : std::nullopt;
    if (stated) parts.pop_back();
    const auto count = whole(stated.value_or(1));
    if (count == 0) continue;
    gres[parts[0]] += count;
    if (parts.size() > 1) gres[parts[0] + ":" + parts[1]] += count;
  }
  return gres;
}

std::map<std::string, std::string> parse_gpu_indexes(const std::string& text) {
  constexpr std::string_view kMark = "(IDX:";
  std::map<std::string, std::string> indexes;
  for (const auto& item : split(text, ")")) {
    const auto mark = item.find(kMark);
    if (mark == std::string::npos) continue;
    const auto names = split(item.substr(0, mark), ",");
    const Gres gres = names.empty() ? Gres{} : parse_gres(names.back());
    if (gpus_in(gres) == 0) continue;
    const std::string& name = gres.rbegin()->first;
    std::string& list = indexes[name == "gpu" ? "" : name.substr(name.find(':') + 1)];
    list += (list.empty() ? "" : ",") + item.substr(mark + kMark.size());
  }
  return indexes;
}

std::string all_gpus(const std::map<std::string, std::string>& indexes) {
  return join(indexes | std::views::values | std::ranges::to<std::vector>(), ",");
}

bool is_gpu(std::string_view name) {
  return name == "gpu" || name.starts_with("gpu:");
}

int gpus_in(const Gres& gres) {
  constexpr std::int64_t kMostGpus = 1 << 24;
  const auto entry = gres.find("gpu");
  return entry == gres.end() ? 0 : static_cast<int>(std::min(entry->second, kMostGpus));
}

int parse_minutes(const std::string& text) {
  const auto fields = split(text, "-:");
  if (fields.size() < 3) return 0;
  const auto from_end = [&](std::size_t at) {
    return at < fields.size() ? parse_int(fields[fields.size() - 1 - at]).value_or(0) : 0;
  };
  constexpr int kLongestDays = 3650;
  if (from_end(3) > kLongestDays) return 0;
  return (from_end(3) * 24 + from_end(2)) * 60 + from_end(1) + (from_end(0) > 0 ? 1 : 0);
}

}  // namespace steplace
