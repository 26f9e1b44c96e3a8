#pragma once

// A record of numbers, switches and strings, read from JSON without building a document. That is several
// times as fast, which counts where there are a million.

#include <optional>
#include <string_view>

#include "common/base/json.hpp"

namespace steplace {

template <HasFields Record>
class FlatReader final : public nlohmann::json_sax<Json> {
 public:
  /// Nothing unless `text` is an object whose known fields have the right types.
  [[gnu::flatten]] static std::optional<Record> read(std::string_view text) {
    FlatReader reader;
    if (!Json::sax_parse(text.data(), text.data() + text.size(), &reader)) return std::nullopt;
    return std::move(reader.record_);
  }

  bool null() override { return set(nullptr); }
  bool boolean(bool value) override { return set(value); }
  bool number_integer(std::int64_t value) override { return set(value); }
  bool number_unsigned(std::uint64_t value) override {
    return value <= INT64_MAX ? set(static_cast<std::int64_t>(value)) : set(nullptr);
  }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return set(nullptr); }
  bool string(std::string& value) override { return set(value); }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return ++depth_ == 1 || set(nullptr); }
  bool end_object() override { return --depth_ >= 0; }
  bool start_array(std::size_t /*size*/) override { return set(nullptr) && ++depth_ > 1; }
  bool end_array() override { return --depth_ >= 0; }
  bool parse_error(std::size_t /*at*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

  bool key(std::string& name) override {
    if (depth_ > 1) return true;
    int at = 0;
    field_ = kNoField;
    for_each_field<Record>([&](std::string_view known, auto /*member*/) {
      if (known == name) field_ = at;
      ++at;
    });
    return true;
  }

 private:
  /// Fields that it does not know are skipped, so a later release may add some.
  template <typename Value>
  bool set(const Value& value) {
    bool fits = depth_ > 0;
    int at = 0;
    for_each_field<Record>([&](std::string_view /*name*/, auto member) {
      using Member = std::remove_reference_t<decltype(record_.*member)>;
      if (at++ != field_) return;
      if constexpr (std::is_same_v<Member, Value> ||
                    (std::is_same_v<Member, int> && std::is_same_v<Value, std::int64_t>)) {
        record_.*member = static_cast<Member>(value);
        fits = fits && record_.*member == value;
      } else {
        fits = false;
      }
    });
    return fits;
  }

  static constexpr int kNoField = -1;

  Record record_;
  int depth_ = 0;
  int field_ = kNoField;
};

}  // namespace steplace
