#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/commands/history/usage.hpp"

namespace steplace {

/// The page has this many colours for steps' names, and one more for all other names.
inline constexpr int kNameColours = 7;

using HtmlSink = std::function<void(const std::string&)>;

bool has_failed(const Step& step);

/// Nodes against time, and the queue's length below. page.css has the styles.
void draw_timeline(const HtmlSink& write, const Allocation& allocation, const std::vector<Step>& steps,
                   const Usage& usage, const std::map<std::string, int>& colours);

}  // namespace steplace
