#include "cli/commands/history/timeline.hpp"

#include <algorithm>

#include "cli/commands/history/figures.hpp"
#include "cli/commands/history/html.hpp"
#include "cli/commands/history/rows.hpp"
#include "cli/output/clock_text.hpp"
#include "common/base/format.hpp"
#include "common/base/lists.hpp"

namespace steplace {
namespace {

constexpr int kZoomFactor = 4;
constexpr int kMostZoom = 256;
/// In pixels.
constexpr int kUsualWidth = 1200;
constexpr int kUsualHeight = 640;
constexpr int kTallestRow = 22;
constexpr int kTextHeight = 14;
constexpr int kNarrowestLabel = 24;

/// A round number of seconds, minutes or hours.
Micros tick_distance(Micros visible) {
  constexpr int kMostTicks = 10;
  for (const Micros seconds : {1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200}) {
    if (seconds * kSecond * kMostTicks >= visible) return seconds * kSecond;
  }
  constexpr Micros kDay = 1440 * kMinute;
  return (visible / kMostTicks / kDay + 1) * kDay;
}

class Timeline {
 public:
  Timeline(const HtmlSink& write, const Allocation& allocation, const std::vector<Step>& steps,
           const Usage& usage)
      : write_(write),
        allocation_(allocation),
        steps_(steps),
        usage_(usage),
        span_(std::max<Micros>(usage.until - usage.from, 1)),
        rows_(assign_rows(allocation, steps, usage.until)),
        row_height_(std::clamp(kUsualHeight / rows_.first_of_node.back(), 1, kTallestRow)),
        most_zoom_(zoom_for_short_steps()) {}

  void draw(const std::map<std::string, int>& colours) const {
    draw_zoom_buttons();
    write_("<div class=chart>");
    draw_node_names();
    write_("<div class=scroll tabindex=0><div class=canvas>");
    for (int zoom = 1; zoom <= most_zoom_; zoom *= kZoomFactor) draw_ticks(zoom);
    write_(formatted("<div class=nodes style=height:{}px>\n", rows_.first_of_node.back() * row_height_));
    draw_idle_causes();
    for (std::size_t at = 0; at < steps_.size(); ++at) {
      const auto colour = colours.find(steps_[at].request.name);
      draw_step(steps_[at], rows_.bands[at], colour == colours.end() ? kNameColours : colour->second);
    }
    write_("</div>");
    draw_queue();
    write_("</div></div></div>\n");
  }

 private:
  [[nodiscard]] double share(Micros span) const {
    return static_cast<double>(span) / static_cast<double>(span_);
  }
  [[nodiscard]] std::string width(Micros span) const { return formatted("{:.4f}%", 100 * share(span)); }
  [[nodiscard]] std::string left(Micros moment) const { return width(moment - usage_.from); }

  /// Enough for all but the shortest tenth of the steps to have room for their names.
  [[nodiscard]] int zoom_for_short_steps() const {
    std::vector<Micros> runs;
    for (const Step& step : steps_) {
      const Times times(step, usage_.until);
      if (times.ended > times.started) runs.push_back(times.ended - times.started);
    }
    if (runs.empty()) return 1;
    const auto short_run = runs.begin() + length(runs) / 10;
    std::nth_element(runs.begin(), short_run, runs.end());
    int zoom = 1;
    while (zoom < kMostZoom && share(*short_run) * kUsualWidth * zoom < kNarrowestLabel) zoom *= kZoomFactor;
    return zoom;
  }

  /// The buttons are the chart's siblings, so CSS alone can zoom it.
  void draw_zoom_buttons() const {
    if (most_zoom_ > 1) write_("Zoom: ");
    for (int zoom = 1; zoom <= most_zoom_; zoom *= kZoomFactor) {
      write_(formatted(
          "<style>#z{0}:checked~.chart{{--zoom:{0}}} #z{0}:checked~.chart .z{0}{{display:block}}</style>"
          "<input type=radio name=zoom id=z{0}{1}{2}><label for=z{0}{2}>{0}&times;</label>\n",
          zoom, zoom == 1 ? " checked" : "", most_zoom_ == 1 ? " hidden" : ""));
    }
  }

  /// Where rows are too low for text, only every so many nodes are named.
  void draw_node_names() const {
    write_("<div class=names>");
    const auto& first = rows_.first_of_node;
    for (int node = 0, next = 0; node < length(allocation_.nodes); node = next) {
      const auto height = [&] { return (first[next] - first[node]) * row_height_; };
      while (next < length(allocation_.nodes) && height() < kTextHeight) ++next;
      write_(formatted("<div style=height:{}px>{}</div>", height(),
                       height() < kTextHeight ? "" : escaped(allocation_.nodes[node].name)));
    }
    write_(formatted("<div style=padding-top:8px>waiting<br>0 to {}</div></div>\n", most_waiters()));
  }

  void draw_ticks(int zoom) const {
    const Micros distance = tick_distance(span_ / zoom);
    const bool with_date = span_ > 1440 * kMinute;
    for (Micros time = (usage_.from / distance + 1) * distance; time < usage_.until; time += distance) {
      const std::string text = local_time(time);
      write_(formatted("<div class=\"tick z{}\" style=left:{}>{}</div>", zoom, left(time),
                       with_date ? text.substr(5, 5) + " " + text.substr(11, 5) : text.substr(11)));
    }
  }

  /// Behind the steps, so that each gap between them has the colour of its cause.
  void draw_idle_causes() const {
    const auto& spells = usage_.spells;
    for (std::size_t at = 0, next = 0; at < spells.size(); at = next) {
      while (next < spells.size() && spells[next].cause == spells[at].cause) ++next;
      const Micros span = (next < spells.size() ? spells[next].from : usage_.until) - spells[at].from;
      const auto cause = static_cast<std::size_t>(spells[at].cause);
      write_(formatted("<i class=i{} style=left:{};width:{} data-tip=\"Idle while {}\n{} from {}\"></i>\n",
                       cause, left(spells[at].from), width(span), kIdleCauses.at(cause).words,
                       duration_text(span), local_time(spells[at].from)));
    }
  }

  [[nodiscard]] std::string details(const Step& step, const Times& times) const {
    const Progress& progress = step.progress;
    std::string end = progress.phase == Phase::ended ? "no exit status" : "still running";
    if (progress.exit_status != kUnknown) end = formatted("exit status {}", progress.exit_status);
    return formatted("{}: {} on {}{}{}\nwaited {}, ran {} from {}, {}",
                     escaped(label_of(step, allocation_.job)), counted(task_count(progress.map), "task"),
                     escaped(allocation_.host_list(nodes_of(progress.map))),
                     step.request.exclusive ? ", exclusive" : "",
                     step.request.lane.empty() ? "" : ", lane " + escaped(step.request.lane),
                     duration_text(times.started - times.arrived), duration_text(times.ended - times.started),
                     local_time(times.started), end);
  }

  void draw_step(const Step& step, const std::vector<Band>& bands, int colour) const {
    if (bands.empty()) return;
    const Times times(step, usage_.until);
    write_(formatted("<div class=\"c{}{}\" style=--from:{};--wait:{};--top:{}px data-tip=\"{}\">", colour,
                     has_failed(step) ? " failed" : "", left(times.arrived),
                     width(times.started - times.arrived), bands[0].first * row_height_ + row_height_ / 2 - 1,
                     details(step, times)));
    // A name in a narrower bar would be a smudge.
    const bool has_room = share(times.ended - times.started) * kUsualWidth >= kNarrowestLabel;
    const bool is_slow_start = share(times.started - times.granted) * kUsualWidth * most_zoom_ >= 1;
    for (const Band& band : bands) {
      const auto box = [&](Micros from, Micros until) {
        return formatted("style=left:{};width:{};top:{}px;height:{}px", left(from), width(until - from),
                         band.first * row_height_, band.count * row_height_);
      };
      if (is_slow_start) write_(formatted("<b class=i0 {}></b>", box(times.granted, times.started)));
      write_(
          formatted("<b {}>{}</b>", box(times.started, times.ended),
                    has_room && band.count * row_height_ >= kTextHeight ? escaped(step.request.name) : ""));
    }
    write_("</div>\n");
  }

  [[nodiscard]] int most_waiters() const {
    int most = 0;
    for (const Spell& spell : usage_.spells) most = std::max(most, spell.waiters);
    return most;
  }

  void draw_queue() const {
    constexpr int kUnits = 1'000'000;
    const int most = std::max(most_waiters(), 1);
    write_(
        formatted("<svg class=queue viewBox=\"0 -{1} {0} {1}\" preserveAspectRatio=none role=img "
                  "aria-label=\"Waiting steps\"><path d=\"M0 0",
                  kUnits, most));
    for (const Spell& spell : usage_.spells) {
      write_(formatted("H{}V{}", static_cast<int>(share(spell.from - usage_.from) * kUnits), -spell.waiters));
    }
    write_(formatted("H{}V0Z\"/></svg>", kUnits));
  }

  const HtmlSink& write_;
  const Allocation& allocation_;
  const std::vector<Step>& steps_;
  const Usage& usage_;
  Micros span_;
  Rows rows_;
  int row_height_;
  int most_zoom_;
};

}  // namespace

bool has_failed(const Step& step) {
  return step.progress.exit_status > 0;
}

void draw_timeline(const HtmlSink& write, const Allocation& allocation, const std::vector<Step>& steps,
                   const Usage& usage, const std::map<std::string, int>& colours) {
  Timeline(write, allocation, steps, usage).draw(colours);
}

}  // namespace steplace
